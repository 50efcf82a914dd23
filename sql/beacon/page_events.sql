/* task
description: >
  One row for each view, click or other event, on the day that it first arrived. Count here:
  file_pv_track has a beacon as often as a browser sent it.
columns:
  tos: Seconds for which the page was visible since its last report of them. Time on page is their sum.
  ts: When it first arrived, in the warehouse's time zone.
  event: view, leave, click, like, comment, or a kind of your own.
  event_id: The beacon's id.
  curl: The page's URL.
  title: The page's title.
  referrer: The page that linked to it.
  user_name: Who was signed in, if anyone.
  session_id: The visit. It ends after 30 idle minutes.
  pid: The site or product.
  target: For a click, the URL of the link.
  recommendation: For a click, the id of the recommendation that showed the link.
*/
WITH earlier AS (
  SELECT DISTINCT event_id
  FROM beacon_ids
  WHERE ds BETWEEN date_sub('{{ ds }}', {{ var.resend_days }}) AND date_sub('{{ ds }}', 1)
),
arrivals AS (
  SELECT
    ts, event, event_id, curl, title, referrer, user_name, session_id, pid, tos, target, recommendation,
    row_number() OVER (PARTITION BY event_id ORDER BY ts, curl, referrer, event) AS arrival
  FROM file_pv_track
  WHERE ds = '{{ ds }}'
)
SELECT
  a.ts, a.event, a.event_id, a.curl, a.title, a.referrer, a.user_name, a.session_id, a.pid, a.tos,
  a.target, a.recommendation
FROM arrivals a
LEFT JOIN earlier e ON e.event_id = a.event_id
-- Beacons with no id cannot be told apart, and each counts.
WHERE e.event_id IS NULL AND (a.arrival = 1 OR coalesce(a.event_id, '') = '')
