/* task
description: The 100 articles that each cluster's readers opened most.
columns:
  clicks: The readers who opened the article, each counted by their weight in the cluster.
  members: All of the cluster's readers, counted in the same way.
  cluster_id: A cluster of rec_clusters.
  url: The article.
*/
WITH counted AS (
  -- Whole thousandths add up to the same in any order, so that ties are ties on every engine.
  SELECT c.cluster_id, r.url, sum(round(1000 * c.weight)) / 1000 AS clicks, max(c.members) AS members
  FROM rec_clusters c
  JOIN rec_reads r ON r.reader = c.reader
  WHERE r.is_example
  GROUP BY c.cluster_id, r.url
)
SELECT cluster_id, url, clicks, members
FROM counted
QUALIFY row_number() OVER (PARTITION BY cluster_id ORDER BY clicks DESC, url) <= 100
