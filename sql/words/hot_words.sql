/* task
description: The commonest words of text_lines, with ties by word. macros/stop_words.txt lists those left out.
publish: {key: [rank]}
vars: {top_words: 200}
columns:
  rank: 1 is the commonest word.
  word: The word.
  freq: How often it occurs.
*/
WITH counted AS (
  SELECT word, count(*) AS freq
  FROM text_lines
  LATERAL VIEW explode(split_words(line)) cut AS word
  GROUP BY word
),
ranked AS (
  SELECT row_number() OVER (ORDER BY freq DESC, word) AS rank, word, freq FROM counted
)
SELECT rank, word, freq
FROM ranked
WHERE rank <= {{ var.top_words }}
