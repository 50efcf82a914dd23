/* task
description: >
  ItemCF on who opened what, where sql/itemcf/ needs ratings: each signed-in reader's 100 best
  articles among those not yet opened.
columns:
  score: >
    Over the reader's articles that have this one among their 100 nearest, the sum of the cosines,
    each over the root of that article's recency. What was read lately tells most about what is next.
  reader: Who read, as in rec_events.
  url: An article that the reader has not opened.
*/
WITH examples AS (
  SELECT reader, url, recency, count(*) OVER (PARTITION BY url) AS readers FROM rec_reads WHERE is_example
),
cosines AS (
  -- Whole millionths add up to the same in any order, so that ties are ties on every engine.
  SELECT one.url, other.url AS other_url, round(1e6 * count(*) / sqrt(max(one.readers * other.readers))) AS cosine
  FROM examples one
  JOIN examples other ON other.reader = one.reader
  WHERE one.url <> other.url
  GROUP BY one.url, other.url
),
nearest AS (
  SELECT url, other_url, cosine
  FROM cosines
  QUALIFY row_number() OVER (PARTITION BY url ORDER BY cosine DESC, other_url) <= 100
),
scores AS (
  SELECT mine.reader, nearest.other_url AS url, sum(round(nearest.cosine / sqrt(mine.recency))) / 1e6 AS score
  FROM examples mine
  JOIN nearest ON nearest.url = mine.url
  WHERE mine.reader LIKE 'user:%'
  GROUP BY mine.reader, nearest.other_url
)
SELECT s.reader, s.url, s.score
FROM scores s
LEFT JOIN rec_reads seen ON seen.reader = s.reader AND seen.url = s.url
WHERE seen.url IS NULL
QUALIFY row_number() OVER (PARTITION BY s.reader ORDER BY s.score DESC, s.url) <= 100
