/* task
description: The day's traffic, with bots apart from people.
publish: {key: [kind]}
columns:
  kind: bots or people.
  requests: All their requests.
  visitors: Their distinct addresses.
  bytes: The size of the bodies sent to them.
*/
SELECT
  if(is_bot(agent), 'bots', 'people') AS kind,
  count(*) AS requests,
  count(DISTINCT ip) AS visitors,
  coalesce(sum(bytes), 0) AS bytes
FROM access_log
WHERE ds = '{{ ds }}'
GROUP BY is_bot(agent)
