/* task
description: Each action with all that is known about it. A missing category is -1, and a missing number NULL.
*/
{% set counted = ['uid', 'device', 'author_id', 'music_id', 'item_id'] %}
{% set cities = ['user_city', 'item_city'] %}
{% set media = ['audio', 'visual'] %}
SELECT
  a.*,
  {% for field in counted %}
  coalesce({{ field }}_count.bin, -1) AS {{ field }}_bin,
  {% endfor %}
  {% for field in cities %}
  {{ field }}_rates.finish_rate AS {{ field }}_finish,
  {{ field }}_rates.like_rate AS {{ field }}_like,
  {% endfor %}
  {% for medium in media %}
  coalesce({{ medium }}.cluster_id, -1) AS {{ medium }}_cluster,
  if({{ medium }}.item_id IS NULL, 1, 0) AS {{ medium }}_missing,
  {% for place in range(var.components | int) %}
  {{ medium }}.components[{{ place }}] AS {{ medium }}_{{ place + 1 }},
  {% endfor %}
  {% endfor %}
  coalesce(title.topic, -1) AS topic,
  coalesce(face.gender, -1) AS gender,
  face.beauty, face.face_x, face.face_y, face.face_width, face.face_height
FROM ctr_actions a
{% for field in counted %}
LEFT JOIN ctr_counts {{ field }}_count
  ON {{ field }}_count.field = '{{ field }}' AND {{ field }}_count.id = a.{{ field }}
{% endfor %}
{% for field in cities %}
LEFT JOIN ctr_city_rates {{ field }}_rates
  ON {{ field }}_rates.field = '{{ field }}' AND {{ field }}_rates.city = a.{{ field }} AND {{ field }}_rates.fold = a.fold
{% endfor %}
{% for medium in media %}
LEFT JOIN ctr_media {{ medium }} ON {{ medium }}.medium = '{{ medium }}' AND {{ medium }}.item_id = a.item_id
{% endfor %}
LEFT JOIN ctr_topics title ON title.item_id = a.item_id
LEFT JOIN ctr_faces face ON face.item_id = a.item_id
