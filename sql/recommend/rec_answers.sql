/* task
description: The answers that each algorithm gave each visitor in the day.
columns:
  answers: Those that had at least one article.
  clicked: Those with a click, on the same day, that names the answer and one of its articles.
  algorithm: The algorithm that answered.
  visitor: Who was answered, as in rec_impressions.
*/
WITH clicks AS (
  SELECT DISTINCT recommendation, page_url(target) AS url
  FROM file_pv_track
  WHERE ds = '{{ ds }}' AND event = 'click'
),
outcomes AS (
  SELECT i.algorithm, i.visitor, max(if(array_contains(i.urls, c.url), 1, 0)) AS is_clicked
  FROM rec_impressions i
  LEFT JOIN clicks c ON c.recommendation = i.id
  WHERE i.ds = '{{ ds }}' AND size(i.urls) > 0
  GROUP BY i.id, i.algorithm, i.visitor
)
SELECT algorithm, visitor, count(*) AS answers, sum(is_clicked) AS clicked
FROM outcomes
GROUP BY algorithm, visitor
