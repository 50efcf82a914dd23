title: Traffic
description: Who came, what they read, and what failed.
order: 1
days: 7
filters: path
panels:
  - {title: Visitors, type: number, metrics: traffic, values: visitors}
  - {title: Page views, type: number, metrics: traffic, values: pageviews}
  - {title: Error rate, type: number, metrics: requests, values: error_rate}
  - {title: Data sent, type: number, metrics: requests, values: bytes_sent}

  - title: Page views and visitors
    description: A visitor is an address that viewed a page. Bots are left out.
    type: line
    metrics: traffic
    grain: day
    values: [pageviews, visitors]
    width: full

  - {title: Top pages, type: table, metrics: traffic, by: path, values: [pageviews, visitors]}
  - {title: Entry pages, type: table, metrics: traffic, by: entry_page, values: [sessions, bounce_rate]}

  - title: Top referrers
    description: Page views that other sites sent.
    type: bar
    metrics: traffic
    where: referrer!=\N
    by: referrer
    values: [pageviews]
    limit: 10
    width: third
  - {title: Channels, type: bar, metrics: traffic, by: channel, values: [visitors], limit: 10, width: third}
  - title: Campaigns
    type: bar
    metrics: traffic
    where: campaign!=\N
    by: campaign
    values: [visitors]
    limit: 10
    width: third

  - {title: Browsers, type: bar, metrics: traffic, by: browser, values: [visitors], limit: 10}
  - {title: Systems, type: bar, metrics: traffic, by: system, values: [visitors], limit: 10}
  - {title: Devices, type: bar, metrics: traffic, by: device, values: [visitors], limit: 10}
  - {title: Countries, type: bar, metrics: traffic, by: country, values: [visitors], limit: 10}

  - title: Page views by hour
    description: In the warehouse's time zone.
    type: heatmap
    metrics: traffic
    by: [hour, period]
    values: pageviews
    width: full

  - title: People and bots
    description: Requests a day.
    type: area
    metrics: requests
    by: [period, client]
    values: requests
  - title: Errors by status
    description: Requests answered with 400 or more.
    type: bar
    metrics: requests
    where: outcome=error
    by: [period, status]
    values: requests

  - title: Failing paths
    type: table
    metrics: requests
    where: outcome=error
    by: [path, status]
    values: [requests, addresses]
    width: full
