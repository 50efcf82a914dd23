/* task
description: >
  Each request, marked as a bot's or a person's, and as a page view or not. Every traffic metric
  reads this table, so these two definitions stand in one place.
columns:
  is_bot: The agent names itself as a crawler or a tool.
  is_pageview: A person got a page, and not an image, a script or another asset.
*/
WITH marked AS (
  SELECT
    ip, ts, method, path, status, bytes, referrer,
    coalesce(lower(agent) RLIKE '{{ var.bot_pattern }}', false) AS is_bot,
    coalesce(lower(path) RLIKE '[.]({{ var.asset_endings }})$', true) AS is_asset
  FROM access_log
  WHERE ds = '{{ ds }}'
)
SELECT
  ip, ts, path, status, bytes, referrer, is_bot,
  coalesce(
    method = 'GET' AND (status BETWEEN 200 AND 299 OR status = 304) AND NOT is_bot AND NOT is_asset,
    false
  ) AS is_pageview
FROM marked
