/* task
description: The pages on which the most sessions began.
publish: {key: [path]}
vars: {top: 100}
columns:
  bounce_rate: The part of those sessions that saw no other page, from 0 to 1.
  rank: 1 is the page on which the most sessions began.
  path: The page.
  sessions: The sessions that began on it.
  bounces: Those that saw no other page.
*/
WITH entries AS (
  SELECT entry_page AS path, count(*) AS sessions, count(if(pageviews = 1, 1, NULL)) AS bounces
  FROM sessions
  WHERE ds = '{{ ds }}'
  GROUP BY entry_page
),
ranked AS (
  SELECT row_number() OVER (ORDER BY sessions DESC, path) AS rank, path, sessions, bounces
  FROM entries
)
SELECT rank, path, sessions, bounces, bounces / sessions AS bounce_rate
FROM ranked
WHERE rank <= {{ var.top }}
