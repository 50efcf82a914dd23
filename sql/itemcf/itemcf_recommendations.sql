/* task
description: The 10 items with the highest scores that each user has not rated. Ties go to the lower item id.
publish: {key: [user_id, rank]}
columns:
  user_id: The user.
  rank: 1 is the best.
  item_id: The item that is recommended.
  score: Its score in itemcf_scores.
*/
WITH unrated AS (
  SELECT user_id, item_id, score FROM itemcf_scores WHERE NOT rated
),
-- An engine finds the best 10 by one number without sorting the rest. Only those near them are then sorted.
best AS (
  SELECT user_id, score FROM unrated
  QUALIFY row_number() OVER (PARTITION BY user_id ORDER BY score DESC) <= 10
),
bars AS (SELECT user_id, min(score) - 0.00001 AS bar FROM best GROUP BY user_id),
ranked AS (
  SELECT
    unrated.user_id, item_id, score,
    -- A sum's last bits vary with the order of its rows, and must not decide a tie.
    row_number() OVER (PARTITION BY unrated.user_id ORDER BY round(score, 6) DESC, id_order(item_id)) AS rank
  FROM unrated
  JOIN bars ON bars.user_id = unrated.user_id
  WHERE score >= bar
)
SELECT user_id, rank, item_id, score
FROM ranked
WHERE rank <= 10
