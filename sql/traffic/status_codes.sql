/* task
description: Requests by the status that they were answered with.
publish: {key: [status]}
columns:
  share: The part of the day's requests, from 0 to 1.
  status: The HTTP status.
  requests: The requests that were answered with it.
*/
WITH counted AS (
  SELECT status, count(*) AS requests
  FROM access_log
  WHERE ds = '{{ ds }}'
  GROUP BY status
)
SELECT status, requests, requests / sum(requests) OVER () AS share
FROM counted
