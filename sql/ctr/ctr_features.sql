/* task
description: >
  Each action as DeepFM takes it: for each field, an index into ctr_dictionary and a value. The
  value of a category is 1. A missing number is the mean, or 0 if all are missing. Duration is
  standardised.
columns:
  held_out: No rate was made from its labels. Test a model on these, and train it on the others.
  uid: The user.
  item_id: The video.
  finish: 1 if it was watched to its end.
  liked: 1 if it was liked.
  feature_index: For each field, its index in ctr_dictionary.
  feature_value: For each field, its value.
  lot: As in ctr_actions.
*/
WITH overall AS (
  SELECT
    {% for field in var.numbers %}
    coalesce(avg({{ field }}), 0) AS {{ field }}_mean,
    {% endfor %}
    -- The spread once the missing ones are the mean.
    if(min(duration) < max(duration), sqrt(var_pop(duration) * count(duration) / count(*)), 1) AS duration_spread
  FROM ctr_inputs
)
SELECT
  a.uid, a.item_id, a.finish, a.liked,
  array(
    {% for field in var.categories %} {{ field }}_entry.feature_index, {% endfor %}
    {{ range(var.numbers | length) | join(', ') }}
  ) AS feature_index,
  array(
    {% for field in var.categories %} 1, {% endfor %}
    {% for field in var.numbers %}
    {% if field == 'duration' %}
    coalesce((a.duration - duration_mean) / duration_spread, 0)
    {% else %}
    coalesce(a.{{ field }}, {{ field }}_mean)
    {% endif %}
    {{ ',' if not loop.last }}
    {% endfor %}
  ) AS feature_value,
  a.held_out, a.lot
FROM ctr_inputs a
{% for field in var.categories %}
LEFT JOIN ctr_dictionary {{ field }}_entry ON {{ field }}_entry.field = '{{ field }}' AND {{ field }}_entry.value = a.{{ field }}
{% endfor %}
CROSS JOIN overall
