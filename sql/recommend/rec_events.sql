/* task
description: >
  The day's events that the recommender learns from. Profiles read this and not page_events,
  so that a retention on the beacons does not freeze them.
columns:
  reader: "user:NAME or, for one who is not signed in, session:ID. Empty if the beacon had neither."
  url: The page that was viewed, or that was the target of the click, like or comment.
  moment: In seconds since 1970.
  event: view, click, like or comment.
  event_id: The beacon's id.
*/
SELECT
  CASE
    WHEN user_name <> '' THEN concat('user:', user_name)
    WHEN session_id <> '' THEN concat('session:', session_id)
    ELSE ''
  END AS reader,
  page_url(if(event <> 'view' AND target <> '', target, curl)) AS url,
  event, event_id, unix_timestamp(ts) AS moment
FROM page_events
WHERE ds = '{{ ds }}' AND (event IN ('view', 'like', 'comment') OR (event = 'click' AND target <> ''))
