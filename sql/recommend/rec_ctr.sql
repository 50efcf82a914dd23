/* task
description: >
  The share of each algorithm's answers in which a link was clicked, with a 95% Wilson interval.
  One visitor's answers are alike, so the interval is widened by the design effect of visitors.
publish: {key: [period, algorithm]}
checks: {assert: ["low <= rate + 0.000001 AND rate <= high + 0.000001"]}
columns:
  period: The day of the answer, or `all` for the last `ctr_days` together.
  rate: clicked / answers.
  algorithm: The algorithm that answered.
  visitors: The distinct visitors whom it answered.
  answers: Its answers that had at least one article.
  clicked: Those with a click.
  low: The lower end of the rate's interval.
  high: Its upper end.
*/
{% set z = 1.96 %}
WITH newest AS (SELECT max(ds) AS last_day FROM rec_answers),
recent AS (
  SELECT a.ds, a.algorithm, a.visitor, a.answers, a.clicked
  FROM rec_answers a
  CROSS JOIN newest
  WHERE datediff(newest.last_day, a.ds) < {{ var.ctr_days }}
),
visitors AS (
  SELECT period, algorithm, sum(answers) AS n, sum(clicked) AS hits
  FROM recent
  LATERAL VIEW explode(array(ds, 'all')) periods AS period
  GROUP BY period, algorithm, visitor
),
sums AS (
  SELECT
    period, algorithm, count(*) AS visitors, sum(n) AS answers, sum(hits) AS clicked, sum(hits) / sum(n) AS rate,
    sum(hits * hits) AS hh, sum(hits * n) AS hn, sum(n * n) AS nn
  FROM visitors
  GROUP BY period, algorithm
),
effective AS (
  -- The variance between visitors, as a multiple of what independent answers would have.
  SELECT
    period, algorithm, visitors, answers, clicked, rate,
    answers / greatest(1, coalesce((hh - 2 * rate * hn + rate * rate * nn) / (clicked * (1 - rate)), 1)) AS n
  FROM sums
),
spread AS (
  SELECT
    *,
    (rate * n + pow({{ z }}, 2) / 2) / (n + pow({{ z }}, 2)) AS centre,
    {{ z }} * sqrt(n * rate * (1 - rate) + pow({{ z }}, 2) / 4) / (n + pow({{ z }}, 2)) AS margin
  FROM effective
)
SELECT
  period, algorithm, visitors, answers, clicked, rate,
  round(centre - margin, 6) AS low, round(centre + margin, 6) AS high
FROM spread
