/* task
description: >
  The finish and like rates of each city, as the actions of one fold may know them: from the
  other folds, and never from those held out. A city with few actions is near the overall rate,
  which is made in the same way.
columns:
  field: user_city or item_city.
  city: The city, or -1 if it is unknown.
  fold: The fold whose actions may use these rates.
  finish_rate: The smoothed part of the city's actions that were finished.
  like_rate: The same for likes.
*/
{% set labels = {'finish': 'finish', 'like': 'liked'} %}
WITH tallies AS (
  {% for field in ['user_city', 'item_city'] %}
  SELECT
    '{{ field }}' AS field, {{ field }} AS city, fold
    {% for name, label in labels.items() %}
    , count(if(NOT held_out AND {{ label }} = 1, 1, NULL)) AS {{ name }}_hits
    , count(if(NOT held_out, {{ label }}, NULL)) AS {{ name }}_tries
    {% endfor %}
  FROM ctr_actions
  GROUP BY {{ field }}, fold
  {{ 'UNION ALL' if not loop.last }}
  {% endfor %}
),
other_folds AS (
  SELECT
    field, city, fold
    {% for tally in ['finish_hits', 'finish_tries', 'like_hits', 'like_tries'] %}
    , sum({{ tally }}) OVER (PARTITION BY field, city) - {{ tally }} AS {{ tally }}
    , sum({{ tally }}) OVER (PARTITION BY field) - sum({{ tally }}) OVER (PARTITION BY field, fold) AS all_{{ tally }}
    {% endfor %}
  FROM tallies
)
SELECT
  field, city, fold
  {% for name in labels %}
  , ({{ name }}_hits + {{ var.smoothing }} * (all_{{ name }}_hits + 1) / (all_{{ name }}_tries + 2))
    / ({{ name }}_tries + {{ var.smoothing }}) AS {{ name }}_rate
  {% endfor %}
FROM other_folds
