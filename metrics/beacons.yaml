description: The views, clicks and other events that pages reported. One that was sent again counts once.
table: page_events
time: ts
dimensions:
  page: page_url(curl)
  title: title
  event: event
  referrer: site_of(referrer)
  campaign:
    value: campaign_of(regexp_extract(curl, '[?](.*)', 1))
    if_empty: No page's URL had utm_campaign.
  site: {value: pid, description: The site or product.}
measures:
  views: count(if(event = 'view', 1, NULL))
  sessions: count(DISTINCT nullif(session_id, ''))
  users: {value: "count(DISTINCT nullif(user_name, ''))", title: Signed-in users}
  clicks: count(if(event = 'click', 1, NULL))
  time_on_page:
    value: sum(tos) / count(if(event = 'view', 1, NULL))
    description: The seconds for which a page was visible, for each view.
    format: seconds
