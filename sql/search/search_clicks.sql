/* task
description: The day's page views that came from a search engine, by query and page.
publish: true
columns:
  query: What was searched for, trimmed, in lower case and single-spaced.
  url: The page that the search led to.
  clicks: How often it did.
*/
WITH searches AS (
  SELECT
    lower(trim(regexp_replace(extract_query_from_ref(referrer), '[\\s\u00A0\u3000]+', ' '))) AS query,
    curl AS url
  FROM page_events
  WHERE ds = '{{ ds }}' AND event = 'view' AND referrer <> ''
)
SELECT query, url, count(*) AS clicks
FROM searches
WHERE query <> ''
GROUP BY query, url
