/* task
description: >
  One rating for each user and item. Of several, it is the latest, and failing that the highest.
columns:
  recency: 1 for the user's latest rating, 2 for the one before. At equal times, a higher item id is later.
  user_items: How many items the user rated.
  user_id: Who rated.
  item_id: What was rated.
  rating: The rating that counts.
*/
WITH repeated AS (
  SELECT
    user_id, item_id, rating, ts,
    row_number() OVER (PARTITION BY user_id, item_id ORDER BY ts DESC, rating DESC) AS attempt
  FROM ratings
)
SELECT
  user_id, item_id, rating,
  row_number() OVER (PARTITION BY user_id ORDER BY ts DESC, id_order(item_id) DESC) AS recency,
  count(*) OVER (PARTITION BY user_id) AS user_items
FROM repeated
WHERE attempt = 1
