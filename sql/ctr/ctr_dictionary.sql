/* task
description: What each index in ctr_features stands for. The numbers come first, from 0, and then each value of each category.
columns:
  field: A column of ctr_inputs.
  value: The category's value. NULL for a number.
  feature_index: Its index in ctr_features, from 0.
*/
WITH entries AS (
  SELECT pos AS place, field, CAST(NULL AS BIGINT) AS value
  FROM (SELECT 1 AS one FROM ctr_inputs LIMIT 1) any_action
  LATERAL VIEW posexplode(array('{{ var.numbers | join("', '") }}')) numbers AS pos, field
  {% for field in var.categories %}
  UNION ALL
  SELECT DISTINCT {{ var.numbers | length + loop.index0 }} AS place, '{{ field }}' AS field, CAST({{ field }} AS BIGINT) AS value
  FROM ctr_inputs
  {% endfor %}
)
SELECT row_number() OVER (ORDER BY place, value) - 1 AS feature_index, field, value
FROM entries
