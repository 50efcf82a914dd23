/* task
description: The actions, cleaned and dealt into ten folds. An unknown category is -1, and an unknown number or label NULL.
columns:
  lot: From 0 to 9999, by a hash of the user and the video, so the same on every run and engine.
  fold: The lot's last digit.
  held_out: It is in one of the two folds that nothing learns from.
  uid: The user.
  user_city: The user's city.
  item_id: The video.
  author_id: Who made the video.
  item_city: The city that the video was made in.
  channel: Where in the app it was shown.
  music_id: The video's tune.
  device: The user's device.
  publish_hour: The hour of the day in which the video was published, from a hidden origin.
  duration: The video's seconds, up to max_duration.
  finish: 1 if it was watched to its end.
  liked: 1 if it was liked.
*/
{% set prime = 2147483647 %}
WITH mixed AS (
  SELECT
    {% for column in ['uid', 'user_city', 'item_id', 'author_id', 'item_city', 'channel', 'music_id', 'device'] %}
    coalesce({{ column }}, -1) AS {{ column }},
    {% endfor %}
    if(publish_time >= 0, CAST(publish_time DIV 3600 % 24 AS INT), -1) AS publish_hour,
    if(duration >= 0, least(duration, {{ var.max_duration }}), NULL) AS duration,
    if(finish IN (0, 1), finish, NULL) AS finish,
    if(liked IN (0, 1), liked, NULL) AS liked,
    (coalesce(uid, -1) % {{ prime }} * 742938285 + coalesce(item_id, -1) % {{ prime }} * 950706376) % {{ prime }} AS mix
  FROM video_actions
),
drawn AS (
  SELECT *, CAST(mix * mix % {{ prime }} % 10000 AS INT) AS lot FROM mixed
)
SELECT
  uid, user_city, item_id, author_id, item_city, channel, music_id, device, publish_hour, duration, finish, liked,
  lot, lot % 10 AS fold, lot % 10 >= 8 AS held_out
FROM drawn
