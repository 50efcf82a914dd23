/* task
description: Traffic by hour of the day. An hour with no request has no row.
publish: {key: [hour]}
columns:
  hour: 0 to 23, in the warehouse's time zone.
  visitors: Distinct addresses within the hour, so they do not add up to the day's.
  requests: Every request, by people and bots.
  bytes: The size of all responses' bodies.
  pageviews: Pages that people got, assets left out.
*/
SELECT
  hour(ts) AS hour,
  count(*) AS requests,
  count(DISTINCT ip) AS visitors,
  coalesce(sum(bytes), 0) AS bytes,
  count(if(is_pageview(method, path, status, agent), 1, NULL)) AS pageviews
FROM access_log
WHERE ds = '{{ ds }}'
GROUP BY hour(ts)
