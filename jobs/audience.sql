/* job
description: >
  An audience for a campaign: the signed-in readers who viewed enough pages in a range of days,
  the keenest first.
params:
  from: {type: date, description: The first day.}
  to: {type: date, description: The last day.}
  url_holds: {type: string, default: "", description: "Count only pages whose URL holds this, with or without its %-escapes."}
  min_pages: {type: int, default: 3, description: How many different pages a reader must have viewed.}
  except: {type: array<string>, default: [], description: Readers to leave out.}
  size: {type: int, default: 10000, description: The most readers to return.}
*/
WITH arrivals AS (
  -- A beacon that was sent again counts once, when it first arrived. page_events has that rule too, but
  -- lacks today until the next run.
  SELECT
    ds, ts, user_name, curl,
    coalesce(event_id, '') = '' OR row_number() OVER (PARTITION BY event_id ORDER BY ts) = 1 AS is_first
  FROM file_pv_track
  WHERE ds BETWEEN date_sub(:from, 30) AND :to AND event = 'view'
),
views AS (
  SELECT
    ts,
    -- trim() would leave tabs, no-break spaces and Chinese ones.
    regexp_replace(user_name, '^[\\s\u00A0\u3000]+|[\\s\u00A0\u3000]+$', '') AS user_name,
    url_decode(page_url(curl)) AS page
  FROM arrivals
  WHERE is_first AND ds >= :from AND instr(url_decode(curl), url_decode(:url_holds)) > 0
),
excluded AS (
  SELECT regexp_replace(name, '^[\\s\u00A0\u3000]+|[\\s\u00A0\u3000]+$', '') AS user_name
  FROM (SELECT explode(:except) AS name) names
)
SELECT user_name, count(DISTINCT page) AS pages, max(ts) AS last_seen
FROM views
WHERE user_name <> '' AND user_name NOT IN (SELECT user_name FROM excluded)
GROUP BY user_name
HAVING count(DISTINCT page) >= :min_pages
ORDER BY pages DESC, user_name
LIMIT :size
