/* task
description: >
  The other sites that sent the most page views. The log does not say which host is your own,
  so it is taken to be the one whose pages ask for the most assets, unless own_host names it.
publish: {key: [host]}
columns:
  host: The referring site, without www.
  rank: 1 is the site that sent the most page views.
  pageviews: The page views that it linked to.
  visitors: Distinct addresses among those.
*/
WITH referred AS (
  SELECT
    ip,
    is_pageview(method, path, status, agent) AS is_pageview,
    is_asset(path) AS is_asset,
    regexp_replace(lower(parse_url(referrer, 'HOST')), '^www[.]', '') AS host
  FROM access_log
  WHERE ds = '{{ ds }}' AND NOT is_bot(agent)
),
hosts AS (
  SELECT
    host,
    count(if(is_pageview, 1, NULL)) AS pageviews,
    count(DISTINCT if(is_pageview, ip, NULL)) AS visitors,
    count(if(is_asset, 1, NULL)) AS assets
  FROM referred
  WHERE host <> ''
  GROUP BY host
),
marked AS (
  SELECT
    host, pageviews, visitors,
    if(
      '{{ var.own_host }}' = '',
      assets > 0 AND row_number() OVER (ORDER BY assets DESC, host) = 1,
      host = '{{ var.own_host }}'
    ) AS is_own
  FROM hosts
),
ranked AS (
  SELECT row_number() OVER (ORDER BY pageviews DESC, host) AS rank, host, pageviews, visitors
  FROM marked
  WHERE NOT is_own AND pageviews > 0
)
SELECT rank, host, pageviews, visitors
FROM ranked
WHERE rank <= {{ var.top }}
