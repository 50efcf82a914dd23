/* task
description: Each row of query_blog, with its query and its article as TF-IDF vectors, and how well the two match.
columns:
  text_match: The cosine of the query and the whole article.
  title_match: The cosine of the query and the title.
  query: What was searched for.
  url: The article that it led to.
  query_clicks: The query's clicks on all articles.
  p: The share of those that went to this one.
  query_vector: The query's TF-IDF vector.
  article_vector: The article's, with its indexes after the query's.
*/
{% set shift = var.dictionary_size | int %}
WITH corpus AS (SELECT count(*) AS articles FROM blog_texts),
vectors AS (
  SELECT
    q.query, q.url, q.query_clicks, q.p,
    vec(q.query, '14000_word', corpus.articles, 1) AS query_vector,
    vec(b.text, '14000_word', corpus.articles, {{ shift + 1 }}) AS article_vector,
    vec(b.title, '14000_word', corpus.articles, {{ shift + 1 }}) AS title_vector
  FROM query_blog q
  JOIN blog_texts b ON b.url = q.url
  CROSS JOIN corpus
)
SELECT
  query, url, query_clicks, p, query_vector, article_vector,
  vec_cosine(query_vector, article_vector, {{ shift }}) AS text_match,
  vec_cosine(query_vector, title_vector, {{ shift }}) AS title_match
FROM vectors
