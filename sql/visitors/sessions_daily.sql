/* task
description: The day's sessions in one row. The rates are NULL on a day that has none.
publish: true
columns:
  bounces: Sessions of one page view.
  bounce_rate: Bounces as a part of the sessions, from 0 to 1.
  sessions: All of the day's sessions.
  pages_per_session: The mean of their page views.
  seconds_per_session: The mean time from a session's first page view to its last.
checks:
  assert: ["bounce_rate BETWEEN 0 AND 1"]
*/
SELECT
  count(*) AS sessions,
  count(if(pageviews = 1, 1, NULL)) AS bounces,
  count(if(pageviews = 1, 1, NULL)) / count(*) AS bounce_rate,
  avg(pageviews) AS pages_per_session,
  avg(seconds) AS seconds_per_session
FROM sessions
WHERE ds = '{{ ds }}'
