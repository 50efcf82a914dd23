title: Page views
description: What people read, and where they came from.
table: pageviews
time: ts
days: 7
dimensions:
  path: {value: path, title: Page}
  entry_page: {value: entry_page, description: The page on which the session began.}
  channel: {value: channel, description: How the session came.}
  source: {value: source, description: The other site that the session came from.}
  browser: browser
  system: operating_system
  device: device
  campaign:
    value: campaign
    if_empty: No session came by a link that had utm_campaign.
  country:
    value: country
    if_empty: >
      To locate addresses, download a free MMDB file, such as DB-IP Lite from db-ip.com or GeoLite2 from
      maxmind.com. Name it as DATABASE in macros/geo.py, and `honeyhouse run`.
  city:
    value: city
    if_empty: This needs an MMDB file that has cities, named as DATABASE in macros/geo.py.
  referrer: {value: referrer, description: The other site that linked to this very page.}
  hour: {value: hour(ts), title: Hour of the day}
measures:
  visitors: {value: count(DISTINCT ip), description: Addresses that viewed a page. Each counts once in the range.}
  pageviews: {value: count(*), title: Page views}
  sessions: count(DISTINCT ip, session_start)
  bounce_rate:
    value: count(if(is_bounce, 1, NULL)) / count(DISTINCT ip, session_start)
    description: The part of the sessions that saw only one page.
    format: percent
    better: lower
# To be told of a fall, set `notify` in warehouse.yaml and take the # from these two lines.
# alerts:
#   - {name: drop, measure: pageviews, when: value < 0.7 * usual, by: channel}
