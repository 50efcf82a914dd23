/* task
description: >
  For each column of video_actions, its distinct and missing values and its quantiles.
  Missing is NULL or -1, and counts towards nothing else.
publish: {key: [column_name]}
columns:
  median: The lowest value that half of the values are at or below. p25, p75 and p99 are the same for their shares.
  column_name: A column of video_actions.
  row_count: All rows, with or without a value.
  distinct_values: How many different values it has.
  missing: The rows in which it is NULL or -1.
  minimum: The lowest value.
  p25: The lowest value that a quarter of the values are at or below.
  p75: The same for three quarters.
  p99: The same for 99%.
  maximum: The highest value.
*/
{% set columns = [
  'uid', 'user_city', 'item_id', 'author_id', 'item_city', 'channel',
  'finish', 'liked', 'music_id', 'device', 'publish_time', 'duration',
] %}
WITH tallies AS (
  {% for column in columns %}
  SELECT '{{ column }}' AS column_name, CAST(nullif({{ column }}, -1) AS BIGINT) AS value, count(*) AS times
  FROM video_actions
  GROUP BY {{ column }}
  {{ 'UNION ALL' if not loop.last }}
  {% endfor %}
),
running AS (
  SELECT
    column_name, value, times,
    sum(if(value IS NULL, 0, times)) OVER (PARTITION BY column_name ORDER BY value) AS so_far,
    sum(if(value IS NULL, 0, times)) OVER (PARTITION BY column_name) AS known
  FROM tallies
)
SELECT
  column_name,
  sum(times) AS row_count,
  count(value) AS distinct_values,
  sum(times) - max(known) AS missing,
  min(value) AS minimum,
  {% for name, percent in [('p25', 25), ('median', 50), ('p75', 75), ('p99', 99)] %}
  min(if(100 * so_far >= {{ percent }} * known, value, NULL)) AS {{ name }},
  {% endfor %}
  max(value) AS maximum
FROM running
GROUP BY column_name
