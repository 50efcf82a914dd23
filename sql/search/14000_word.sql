/* task
description: The dictionary for vec(). It has the words that are in the most articles, with ties by word.
columns:
  documents: How many articles have the word.
  word: The word.
*/
SELECT word, count(DISTINCT url) AS documents
FROM blog_texts
LATERAL VIEW explode(split_words(text)) cut AS word
GROUP BY word
ORDER BY documents DESC, word
LIMIT {{ var.dictionary_size }}
