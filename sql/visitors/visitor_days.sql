/* task
description: Each address that viewed a page on the day, and the first day on which it ever did.
checks: {unique: [ip], not_null: [first_day]}
*/
WITH today AS (
  SELECT DISTINCT ip
  FROM sessions
  WHERE ds = '{{ ds }}'
),
newcomers_before AS (
  SELECT ip, first_day
  FROM visitor_days
  WHERE ds < '{{ ds }}' AND first_day = ds
)
SELECT today.ip, coalesce(newcomers_before.first_day, '{{ ds }}') AS first_day
FROM today
LEFT JOIN newcomers_before ON newcomers_before.ip = today.ip
