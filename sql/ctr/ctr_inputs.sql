/* task
description: Each action with all that is known about it. A missing category is -1, and a missing number NULL.
columns:
  uid_bin: The user's bin in ctr_counts, by number of actions.
  device_bin: The device's bin.
  author_id_bin: The author's bin.
  music_id_bin: The tune's bin.
  item_id_bin: The video's bin.
  user_city_finish: The finish rate of the user's city, from ctr_city_rates.
  user_city_like: The like rate of the user's city.
  item_city_finish: The finish rate of the video's city.
  item_city_like: The like rate of the video's city.
  audio_cluster: The cluster of the video's sound, from ctr_media.
  audio_missing: 1 if nothing is known of its sound.
  audio_*: A principal component of its sound. The first is the strongest.
  visual_cluster: The cluster of its pictures.
  visual_missing: 1 if nothing is known of its pictures.
  visual_*: A principal component of its pictures.
  topic: The topic of its title, from ctr_topics.
  gender: As in ctr_faces, or -1 if the video has no face.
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
