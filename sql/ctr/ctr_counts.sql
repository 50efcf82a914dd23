/* task
description: How many actions each user, device, author, tune and video has.
columns:
  field: The column of ctr_actions that the id is from.
  bin: From 0, the tenth (with 10 bins) of the field's ids that it is in, by actions. Equal counts share a bin.
  id: The user, device, author, tune or video.
  actions: How many actions it has.
*/
WITH counted AS (
  {% for field in ['uid', 'device', 'author_id', 'music_id', 'item_id'] %}
  SELECT '{{ field }}' AS field, {{ field }} AS id, count(*) AS actions
  FROM ctr_actions
  WHERE {{ field }} <> -1
  GROUP BY {{ field }}
  {{ 'UNION ALL' if not loop.last }}
  {% endfor %}
),
placed AS (
  SELECT
    field, id, actions,
    rank() OVER (PARTITION BY field ORDER BY actions) - 1 AS ids_below,
    count(*) OVER (PARTITION BY field) AS ids
  FROM counted
)
SELECT field, id, actions, CAST(CAST(ids_below AS BIGINT) * {{ var.bins }} DIV ids AS INT) AS bin
FROM placed
