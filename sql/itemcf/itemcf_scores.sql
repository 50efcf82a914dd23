/* task
description: The co-occurrence matrix times each user's ratings.
columns:
  score: Over the items that the user rated, the sum of the rating times the similarity to this item.
  rated: The user has rated this item.
  user_id: The user.
  item_id: The item that is scored.
*/
{% import '_model.sql' as model with context %}
WITH counted AS (
  SELECT user_id, item_id, rating FROM itemcf_ratings WHERE {{ model.within_cap('recency') }}
),
{{ model.scores('counted', matrix='itemcf_cooccurrence') }}
SELECT scores.user_id, scores.item_id, scores.score, own.user_id IS NOT NULL AS rated
FROM scores
LEFT JOIN itemcf_ratings own ON own.user_id = scores.user_id AND own.item_id = scores.item_id
