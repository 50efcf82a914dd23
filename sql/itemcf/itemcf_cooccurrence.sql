/* task
description: >
  For each two items, how many users rated both. An item is paired with itself too, and pairs
  that nobody rated are left out.
columns:
  item_id: One item.
  other_id: The other.
  users: How many users rated both.
*/
{% import '_model.sql' as model with context %}
WITH counted AS (
  SELECT user_id, item_id FROM itemcf_ratings WHERE {{ model.within_cap('recency') }}
),
{{ model.cooccurrence('counted') }}
SELECT item_id, other_id, users
FROM cooccurrence
