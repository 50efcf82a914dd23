-- Where a visit came from. After a change here, the next run rebuilds every table that uses it.

-- A URL's host, in lower case and without www. NULL for what is no URL.
CREATE TEMPORARY MACRO site_of(url STRING)
  nullif(regexp_replace(lower(parse_url(url, 'HOST')), '^www[.]', ''), '');

-- The campaign that a link was tagged with. `query` is its URL after the ?.
CREATE TEMPORARY MACRO campaign_of(query STRING)
  nullif(url_decode(replace(regexp_extract(query, '(^|&)utm_campaign=([^&#]*)', 2), '+', ' ')), '');

-- The kind of link that brought a visit. `site` is the other site that linked, or NULL.
CREATE TEMPORARY MACRO channel_of(site STRING, query STRING)
  CASE
    WHEN lower(query) RLIKE '(^|&)(utm_medium=(cpc|cpm|ppc|paid|display)|gclid=|msclkid=)' THEN 'Paid'
    WHEN lower(query) RLIKE '(^|&)utm_(medium|source)=(e-?mail|newsletter)' OR site RLIKE '^(web)?mail[.]' THEN 'Email'
    WHEN site RLIKE '^((m|[a-z][a-z])[.])?((google|bing|baidu|duckduckgo|yandex|ecosia|sogou|so)|search[.][a-z]+)([.][a-z]{2,3}){1,2}$'
      THEN 'Search'
    WHEN lower(query) RLIKE '(^|&)utm_medium=social'
      OR site RLIKE '(^|[.])((facebook|instagram|twitter|x|linkedin|reddit|youtube|tiktok|pinterest|weibo|zhihu|ycombinator)[.]com|t[.]co)$'
      THEN 'Social'
    WHEN site IS NOT NULL OR lower(query) RLIKE '(^|&)utm_(source|campaign)=' THEN 'Referral'
    ELSE 'Direct'
  END;
