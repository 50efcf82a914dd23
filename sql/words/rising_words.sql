/* task
description: The words of the day's searches that rose the most over the week before.
publish: {key: [rank]}
vars: {top_rising: 20, smoothing: 3}
columns:
  searches: The day's clicks from queries that have the word.
  usual: Their daily mean, over those of the seven days before that had any search.
  rise: (searches + smoothing) / (usual + smoothing), so that one stray search makes no trend.
  rank: 1 is the word that rose the most.
  word: A word of the day's searches.
*/
WITH week AS (
  SELECT ds, query, sum(clicks) AS clicks
  FROM search_clicks
  WHERE ds BETWEEN date_sub('{{ ds }}', 7) AND '{{ ds }}'
  GROUP BY ds, query
),
history AS (SELECT count(DISTINCT ds) AS days FROM week WHERE ds < '{{ ds }}'),
mentions AS (
  SELECT DISTINCT ds, query, clicks, word
  FROM week
  LATERAL VIEW explode(split_words(query)) cut AS word
),
counted AS (
  SELECT
    word,
    sum(if(ds = '{{ ds }}', clicks, 0)) AS searches,
    sum(if(ds < '{{ ds }}', clicks, 0)) / greatest(days, 1) AS usual
  FROM mentions
  CROSS JOIN history
  GROUP BY word, days
),
risen AS (
  SELECT word, searches, usual, (searches + {{ var.smoothing }}) / (usual + {{ var.smoothing }}) AS rise
  FROM counted
  WHERE searches > usual
),
ranked AS (
  SELECT row_number() OVER (ORDER BY rise DESC, word) AS rank, word, searches, usual, rise FROM risen
)
SELECT rank, word, searches, usual, rise
FROM ranked
WHERE rank <= {{ var.top_rising }}
