/* task
description: >
  One row for each session: an address's page views, until it pauses for over 30 minutes or the
  day ends.
vars: {pause_minutes: 30}
columns:
  seconds: From the first page view to the last.
  entry_page: The first page viewed. Of several in one second, the first by path.
  ip: The visitor's address.
  session_no: 1 for the address's first session of the day.
  started_at: The time of its first page view.
  pageviews: How many pages it viewed.
*/
WITH views AS (
  SELECT ip, ts, path, unix_timestamp(ts) AS second
  FROM access_log
  WHERE ds = '{{ ds }}' AND is_pageview(method, path, status, agent)
),
paused AS (
  SELECT ip, ts, path, second, second - lag(second) OVER (PARTITION BY ip ORDER BY second, path) AS pause
  FROM views
),
numbered AS (
  SELECT
    ip, ts, path, second,
    sum(if(pause <= {{ var.pause_minutes }} * 60, 0, 1)) OVER (PARTITION BY ip ORDER BY second) AS session_no
  FROM paused
),
ordered AS (
  SELECT
    ip, ts, path, second, session_no,
    row_number() OVER (PARTITION BY ip, session_no ORDER BY second, path) AS view_no
  FROM numbered
)
SELECT
  ip,
  session_no,
  min(ts) AS started_at,
  max(second) - min(second) AS seconds,
  count(*) AS pageviews,
  max(if(view_no = 1, path, NULL)) AS entry_page
FROM ordered
GROUP BY ip, session_no
