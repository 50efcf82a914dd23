/* task
description: >
  The clusters of each reader, by MinHash and by PLSI. Two readers agree in one MinHash with a chance
  equal to the share of their articles that both read. A cluster of one reader is left out.
columns:
  weight: How far the reader belongs to the cluster. In one of MinHash, 1.
  members: The sum of the cluster's weights.
  reader: Who read, as in rec_events.
  cluster_id: The cluster, whose name begins with minhash or plsi.
*/
{% set hashes = var.band_hashes | int %}
WITH least_hashes AS (
  SELECT reader, seed, min(md5(concat(CAST(seed AS STRING), ':', url))) AS least_hash
  FROM rec_reads
  LATERAL VIEW explode(array({{ range(hashes * (var.bands | int)) | join(', ') }})) seeds AS seed
  WHERE is_example
  GROUP BY reader, seed
),
bands AS (
  SELECT reader, md5(concat_ws(' ', sort_array(collect_list(least_hash)))) AS signature
  FROM least_hashes
  GROUP BY reader, seed DIV {{ hashes }}
),
memberships AS (
  SELECT reader, concat('minhash:', substr(signature, 1, 16)) AS cluster_id, CAST(1 AS DOUBLE) AS weight FROM bands
  UNION ALL
  SELECT reader, concat('plsi:', CAST(aspect AS STRING)) AS cluster_id, weight FROM rec_plsi
)
SELECT reader, cluster_id, weight, sum(weight) OVER (PARTITION BY cluster_id) AS members
FROM memberships
QUALIFY count(*) OVER (PARTITION BY cluster_id) > 1
