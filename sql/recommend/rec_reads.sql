/* task
description: What each reader did with each page. A beacon that was sent again counts once.
columns:
  recency: 1 for the page that the reader came to last, 2 for the one before.
  is_example: The page is in blog, and among those of the reader that the models learn from.
  last_at: The latest event, in seconds since 1970.
  latest_events: The ids of the newest events, by which the recommender knows what is counted here.
  reader: Who read, as in rec_events.
  url: The page.
  views: How often the reader viewed it.
  clicks: How often the reader clicked a link to it.
  likes: How often the reader liked it.
  comments: How often the reader commented on it.
*/
WITH newest AS (SELECT max(moment) AS moment FROM rec_events),
events AS (
  SELECT b.reader, b.url, b.event, b.event_id, b.moment, newest.moment - b.moment AS age
  FROM rec_events b
  CROSS JOIN newest
  WHERE b.url <> '' AND newest.moment - b.moment < {{ var.days }} * 86400
  QUALIFY row_number() OVER (PARTITION BY b.event_id ORDER BY b.moment, b.url, b.reader, b.event) = 1
    OR coalesce(b.event_id, '') = ''
),
pages AS (
  SELECT
    reader, url,
    count(if(event = 'view', 1, NULL)) AS views,
    count(if(event = 'click', 1, NULL)) AS clicks,
    count(if(event = 'like', 1, NULL)) AS likes,
    count(if(event = 'comment', 1, NULL)) AS comments,
    min(moment) AS first_at,
    max(moment) AS last_at,
    -- An hour more, since a time in the hour that daylight saving repeats may be read as the other.
    sort_array(collect_list(if(age <= {{ var.overlap }} + 3600 AND event_id <> '', event_id, NULL))) AS latest_events
  FROM events
  GROUP BY reader, url
),
ordered AS (
  SELECT *, row_number() OVER (PARTITION BY reader ORDER BY first_at DESC, url DESC) AS recency FROM pages
)
SELECT
  p.reader, p.url, p.views, p.clicks, p.likes, p.comments, p.recency,
  b.url IS NOT NULL AND p.reader <> '' AND p.recency <= {{ var.learn_from }} AS is_example,
  p.last_at, p.latest_events
FROM ordered p
LEFT JOIN blog_texts b ON b.url = p.url
