/* task
description: The day's rising words, and which of them nobody searched for in the week before.
publish: {key: [word]}
columns:
  word: A word of rising_words.
  searches: The day's clicks from queries that have the word.
  is_new: The week before had searches, and none had this word. On the first day of data, no word is new.
*/
WITH history AS (
  SELECT count(*) AS queries
  FROM search_clicks
  WHERE ds BETWEEN date_sub('{{ ds }}', 7) AND date_sub('{{ ds }}', 1)
)
SELECT word, searches, usual = 0 AND history.queries > 0 AS is_new
FROM rising_words
CROSS JOIN history
WHERE ds = '{{ ds }}'
