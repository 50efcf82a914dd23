/* task
description: >
  Each address that viewed a page on the day. The tasks that look back a month read this, so sessions
  may have a short retention.
columns:
  ip: The address.
*/
SELECT DISTINCT ip
FROM sessions
WHERE ds = '{{ ds }}'
