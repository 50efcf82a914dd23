/* task
description: >
  How often videos are finished and liked, by channel, length, and cluster of audio and of pictures, with
  95% Wilson intervals. The intervals take actions as independent, so a few very active users make
  them too narrow.
publish: {key: [label, feature, band]}
columns:
  label: finish or liked.
  feature: channel, duration, audio_cluster or visual_cluster.
  band: The channel or cluster, or the start of 5 seconds of length. The last is 30 seconds and over.
  rate: hits / actions.
  actions: The band's actions whose label is known.
  hits: Those in which it is 1.
  low: The lower end of the rate's interval.
  high: Its upper end.
*/
{% set z = 1.96 %}
WITH outcomes AS (
  SELECT label, hit, feature, band
  FROM ctr_inputs
  LATERAL VIEW explode(map('finish', finish, 'liked', liked)) labels AS label, hit
  LATERAL VIEW explode(map(
    'channel', CAST(channel AS BIGINT),
    'audio_cluster', CAST(audio_cluster AS BIGINT),
    'visual_cluster', CAST(visual_cluster AS BIGINT),
    'duration', CAST(if(duration > 30, 30, duration) DIV 5 * 5 AS BIGINT)
  )) features AS feature, band
),
counted AS (
  SELECT label, feature, band, count(*) AS actions, sum(hit) AS hits
  FROM outcomes
  WHERE hit IS NOT NULL AND band >= 0
  GROUP BY label, feature, band
),
spread AS (
  SELECT
    *,
    (hits + pow({{ z }}, 2) / 2) / (actions + pow({{ z }}, 2)) AS centre,
    {{ z }} * sqrt(hits / actions * (actions - hits) + pow({{ z }}, 2) / 4) / (actions + pow({{ z }}, 2)) AS margin
  FROM counted
)
SELECT
  label, feature, band, actions, hits, hits / actions AS rate,
  round(centre - margin, 6) AS low, round(centre + margin, 6) AS high
FROM spread
