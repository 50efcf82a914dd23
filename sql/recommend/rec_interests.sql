/* task
description: Each reader's 10 strongest topics and 10 strongest entities.
columns:
  kind: topics or entities.
  name: The topic's number, from 0, or the entity.
  weight: Its mean weight in the reader's articles. A like or a comment counts the article once more.
  reader: Who read, as in rec_events.
*/
WITH features AS (
  SELECT url, 'topics' AS kind, CAST(topic AS STRING) AS name, weight
  FROM rec_articles
  LATERAL VIEW posexplode(topics) shares AS topic, weight
  WHERE weight >= 0.05
  UNION ALL
  SELECT url, 'entities' AS kind, entity AS name, weight
  FROM rec_articles
  LATERAL VIEW explode(entities) named AS entity, weight
),
attention AS (
  SELECT reader, url, 1 + if(likes > 0, 1, 0) + if(comments > 0, 1, 0) AS times FROM rec_reads WHERE is_example
),
totalled AS (SELECT reader, url, times, sum(times) OVER (PARTITION BY reader) AS total FROM attention),
interests AS (
  -- Whole thousandths add up to the same in any order, so that ties are ties on every engine.
  SELECT r.reader, f.kind, f.name, sum(r.times * round(1000 * f.weight)) / (1000 * max(r.total)) AS weight
  FROM totalled r
  JOIN features f ON f.url = r.url
  GROUP BY r.reader, f.kind, f.name
)
SELECT reader, kind, name, weight
FROM interests
QUALIFY row_number() OVER (PARTITION BY reader, kind ORDER BY weight DESC, name) <= 10
