-- What the traffic metrics mean by a bot, an asset and a page view. After a change here, the
-- next run rebuilds every table that uses it.

-- The agent names itself as a crawler or a tool.
CREATE TEMPORARY MACRO is_bot(agent STRING)
  coalesce(
    lower(agent) RLIKE 'bot|crawl|spider|slurp|feed|fetch|monitor|headless|curl|wget|python|java/|go-http|libwww',
    false
  );

-- Something that a page brings with it, or that only programs read.
CREATE TEMPORARY MACRO is_asset(path STRING)
  coalesce(
    lower(path) RLIKE '[.](css|js|map|json|xml|txt|png|jpe?g|gif|svg|ico|webp|avif|woff2?|ttf|eot|otf|mp3|mp4|webm)$',
    false
  );

-- A person got a page.
CREATE TEMPORARY MACRO is_pageview(method STRING, path STRING, status INT, agent STRING)
  coalesce(
    method = 'GET' AND (status BETWEEN 200 AND 299 OR status = 304) AND NOT is_asset(path) AND NOT is_bot(agent),
    false
  );
