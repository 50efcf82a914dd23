/* task
description: >
  How well the model foretells the last 20% of each user's ratings from the rest, beside
  recommending the most rated items. Each measure is a mean over the users with 5 ratings or more.
publish: {key: [model]}
columns:
  model: itemcf or popularity.
  precision_at_10: The share of 10 recommendations that the user went on to rate.
  recall_at_10: The share of the user's held-out items that were recommended.
  ndcg_at_10: Hits, each worth 1 / log2(1 + its rank), as a share of the most that they could be worth.
  users: How many users the means are over.
*/
{% import '_model.sql' as model with context %}
WITH split AS (
  SELECT user_id, item_id, rating, recency, user_items DIV 5 AS held_out FROM itemcf_ratings
),
known AS (SELECT user_id, item_id FROM split WHERE recency > held_out),
wanted AS (SELECT user_id, item_id FROM split WHERE recency <= held_out),
judged AS (SELECT DISTINCT user_id, held_out FROM split WHERE held_out > 0),
counted AS (
  SELECT user_id, item_id, rating
  FROM split
  WHERE recency > held_out AND {{ model.within_cap('recency - held_out') }}
),
{{ model.scores('counted') }},
charts AS (
  SELECT
    item_id, count(*) AS users,
    row_number() OVER (ORDER BY count(*) DESC, id_order(item_id)) AS place,
    row_number() OVER (ORDER BY id_order(item_id)) AS place_by_id
  FROM known
  GROUP BY item_id
),
-- For each user, enough of the most rated items to leave 10 that are new.
depths AS (SELECT user_id, 10 + count(*) AS depth FROM known GROUP BY user_id),
places AS (
  SELECT user_id, pos + 1 AS place
  FROM depths
  LATERAL VIEW posexplode(split(space(CAST(depth - 1 AS INT)), ' ')) counting AS pos, blank
),
candidates AS (
  SELECT 'itemcf' AS model, user_id, item_id, round(score, 6) AS score FROM scores
  UNION ALL
  SELECT 'popularity' AS model, places.user_id, charts.item_id, CAST(charts.users AS DOUBLE) AS score
  FROM places
  JOIN charts ON charts.place = places.place
),
ranked AS (
  SELECT
    c.model, c.user_id, c.item_id,
    row_number() OVER (PARTITION BY c.model, c.user_id ORDER BY c.score DESC, charts.place_by_id) AS rank
  FROM candidates c
  JOIN charts ON charts.item_id = c.item_id
  LEFT JOIN known ON known.user_id = c.user_id AND known.item_id = c.item_id
  WHERE known.user_id IS NULL
),
hits AS (
  SELECT ranked.model, ranked.user_id, count(*) AS hits, sum(1 / log2(1 + ranked.rank)) AS gain
  FROM ranked
  JOIN wanted ON wanted.user_id = ranked.user_id AND wanted.item_id = ranked.item_id
  WHERE ranked.rank <= 10
  GROUP BY ranked.model, ranked.user_id
),
ideal AS (
  SELECT user_id, sum(1 / log2(1 + recency)) AS gain
  FROM split
  WHERE recency <= held_out AND recency <= 10
  GROUP BY user_id
),
models AS (SELECT explode(array('itemcf', 'popularity')) AS model)
SELECT
  models.model,
  count(*) AS users,
  avg(coalesce(hits.hits, 0) / 10) AS precision_at_10,
  avg(coalesce(hits.hits, 0) / judged.held_out) AS recall_at_10,
  avg(coalesce(hits.gain, 0) / ideal.gain) AS ndcg_at_10
FROM judged
JOIN ideal ON ideal.user_id = judged.user_id
CROSS JOIN models
LEFT JOIN hits ON hits.model = models.model AND hits.user_id = judged.user_id
GROUP BY models.model
