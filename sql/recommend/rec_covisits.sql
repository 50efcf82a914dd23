/* task
description: For each article, the 50 that are most often read shortly before or after it.
columns:
  views: Readers who opened both, at most `window` places apart.
  likes: Of those, the ones who liked both.
  comments: Of those, the ones who commented on both.
  strength: The sum of the three, over the root of the product of each article's readers.
  url: An article.
  other_url: One that is read near it.
*/
{% set window = var.window | int %}
WITH examples AS (
  SELECT reader, url, recency, likes, comments, count(*) OVER (PARTITION BY url) AS readers
  FROM rec_reads
  WHERE is_example
),
-- With the places spelt out, a history of n pages makes n times the window in pairs, and not n times n.
nearby AS (
  SELECT reader, url, likes, comments, readers, recency + step AS place
  FROM examples
  LATERAL VIEW explode(array({{ range(-window, window + 1) | select | join(', ') }})) steps AS step
),
pairs AS (
  SELECT
    one.url, other.url AS other_url,
    count(*) AS views,
    count(if(one.likes > 0 AND other.likes > 0, 1, NULL)) AS likes,
    count(if(one.comments > 0 AND other.comments > 0, 1, NULL)) AS comments,
    max(one.readers * other.readers) AS product
  FROM nearby one
  JOIN examples other ON other.reader = one.reader AND other.recency = one.place
  GROUP BY one.url, other.url
),
scored AS (
  SELECT url, other_url, views, likes, comments, (views + likes + comments) / sqrt(product) AS strength FROM pairs
)
SELECT url, other_url, views, likes, comments, strength
FROM scored
QUALIFY row_number() OVER (PARTITION BY url ORDER BY strength DESC, other_url) <= 50
