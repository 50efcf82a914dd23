/* task
description: The paths that failed most, with a status of 400 or more.
publish: {key: [path, status]}
columns:
  people: Distinct addresses, other than bots', that met the error.
  rank: 1 is the day's commonest failure.
  path: What was asked for.
  status: How it was answered.
  requests: How often.
*/
WITH errors AS (
  SELECT path, status, count(*) AS requests, count(DISTINCT if(is_bot(agent), NULL, ip)) AS people
  FROM access_log
  WHERE ds = '{{ ds }}' AND status >= 400 AND path IS NOT NULL
  GROUP BY path, status
),
ranked AS (
  SELECT row_number() OVER (ORDER BY requests DESC, path, status) AS rank, path, status, requests, people
  FROM errors
)
SELECT rank, path, status, requests, people
FROM ranked
WHERE rank <= {{ var.top }}
