/* task
description: The day's traffic in one row.
publish: true
columns:
  requests: Every request, by people and bots.
  visitors: Distinct addresses, of people and bots.
  bytes: The size of all responses' bodies.
  pageviews: Pages that people got, assets left out.
  errors: Requests answered with a status of 400 or more.
checks:
  not_null: [requests, visitors, bytes, pageviews]
  assert: ["visitors <= requests", "pageviews <= requests"]
*/
SELECT
  count(*) AS requests,
  count(DISTINCT ip) AS visitors,
  coalesce(sum(bytes), 0) AS bytes,
  count(if(is_pageview(method, path, status, agent), 1, NULL)) AS pageviews,
  count(if(status >= 400, 1, NULL)) AS errors
FROM access_log
WHERE ds = '{{ ds }}'
