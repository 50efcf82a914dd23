/* task
description: Visitors over the seven days that end with this one.
publish: true
columns:
  visitors: Distinct addresses, of people and bots, as in traffic_daily.
  people: Distinct addresses that viewed a page.
*/
SELECT
  count(DISTINCT ip) AS visitors,
  count(DISTINCT if(is_pageview(method, path, status, agent), ip, NULL)) AS people
FROM access_log
WHERE ds BETWEEN date_sub('{{ ds }}', 6) AND '{{ ds }}'
