/* task
description: "p(d|q): of the searchers for a query who came to an article, the share who came to this one. Over all time."
publish: {key: [query, url]}
checks: {assert: ["p > 0 AND p <= 1"]}
columns:
  query_clicks: The query's clicks on all articles.
  p: clicks / query_clicks.
  query: What was searched for.
  url: The article that it led to.
  clicks: How often it did.
*/
WITH pairs AS (
  SELECT query, url, sum(clicks) AS clicks
  FROM search_clicks
  WHERE url IN (SELECT url FROM blog)
  GROUP BY query, url
),
totalled AS (
  SELECT query, url, clicks, sum(clicks) OVER (PARTITION BY query) AS query_clicks FROM pairs
)
SELECT query, url, clicks, query_clicks, clicks / query_clicks AS p
FROM totalled
