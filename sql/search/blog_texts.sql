/* task
description: One row for each URL in blog. If a URL was loaded with several texts, it has the longest.
columns:
  url: The article's address.
  title: Its title.
  text: Its title and then its body.
*/
WITH numbered AS (
  SELECT
    url, coalesce(title, '') AS title, coalesce(body, '') AS body,
    row_number() OVER (PARTITION BY url ORDER BY length(body) DESC, body, title) AS version
  FROM blog
)
SELECT url, title, concat(title, ' ', body) AS text
FROM numbered
WHERE version = 1
