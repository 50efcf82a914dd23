/* task
description: The pages that people viewed most. Ties go by path.
publish: {key: [path]}
columns:
  rank: 1 is the day's most viewed page.
  visitors: Distinct addresses that viewed the page.
  path: The page.
  pageviews: Its page views in the day.
*/
WITH pages AS (
  SELECT path, count(*) AS pageviews, count(DISTINCT ip) AS visitors
  FROM access_log
  WHERE ds = '{{ ds }}' AND is_pageview(method, path, status, agent)
  GROUP BY path
),
ranked AS (
  SELECT row_number() OVER (ORDER BY pageviews DESC, path) AS rank, path, pageviews, visitors
  FROM pages
)
SELECT rank, path, pageviews, visitors
FROM ranked
WHERE rank <= {{ var.top }}
