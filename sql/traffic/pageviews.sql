/* task
description: >
  One row for each page view, with all that is costly to work out about it. metrics/traffic.yaml asks
  its questions here.
columns:
  ts: When, in the warehouse's time zone.
  ip: The visitor's address.
  path: The page.
  referrer: The other site that linked to this page, without www. NULL for a link of your own, or none.
  session_start: When its session began. With ip, it tells sessions apart.
  is_bounce: It is its session's only page view.
  entry_page: The page on which its session began.
  source: The other site that its session came from.
  channel: How its session came, as Search, Social, Email, Paid, Referral or Direct.
  campaign: The utm_campaign of the link that its session came by.
  browser: Such as Chrome or Mobile Safari.
  operating_system: Such as Windows or iOS.
  device: desktop, phone, tablet, bot or other.
  country: Its two letters, if macros/geo.py names a database.
  city: Its English name, if that database has cities.
*/
WITH requests AS (
  SELECT
    ts, ip, path, query, agent,
    site_of(referrer) AS site,
    is_asset(path) AS is_asset,
    is_pageview(method, path, status, agent) AS is_pageview
  FROM access_log
  WHERE ds = '{{ ds }}' AND NOT is_bot(agent)
),
-- As in referrers, your own site is the one whose pages ask for the most assets, unless own_host names it.
asset_counts AS (
  SELECT site, row_number() OVER (ORDER BY count(*) DESC, site) AS place
  FROM requests
  WHERE is_asset AND site IS NOT NULL
  GROUP BY site
),
own AS (
  SELECT coalesce(nullif('{{ var.own_host }}', ''), max(site), '') AS site
  FROM asset_counts
  WHERE place = 1
),
views AS (
  SELECT
    r.ts, r.ip, r.path, r.query, r.agent,
    nullif(r.site, own.site) AS referrer,
    s.started_at AS session_start,
    s.pageviews = 1 AS is_bounce,
    s.entry_page
  FROM requests r
  JOIN sessions s ON s.ip <=> r.ip
  CROSS JOIN own
  WHERE r.is_pageview
    AND s.ds = '{{ ds }}'
    AND unix_timestamp(r.ts) - unix_timestamp(s.started_at) BETWEEN 0 AND s.seconds
),
attributed AS (
  SELECT
    *,
    first_value(referrer) OVER (PARTITION BY ip, session_start ORDER BY ts, path, referrer, query) AS source,
    first_value(query) OVER (PARTITION BY ip, session_start ORDER BY ts, path, referrer, query) AS first_query
  FROM views
)
SELECT
  ts, ip, path, referrer, session_start, is_bounce, entry_page,
  source,
  channel_of(source, first_query) AS channel,
  campaign_of(first_query) AS campaign,
  browser(agent) AS browser,
  operating_system(agent) AS operating_system,
  device_kind(agent) AS device,
  country(ip) AS country,
  city(ip) AS city
FROM attributed
