/* task
description: >
  Of the people who first came on each of the last 30 days, how many came on this day. Over all
  partitions, the rows make the retention triangle.
publish: {key: [cohort]}
columns:
  cohort: The day on which they first came.
  days_later: From the cohort's day to this one.
  retention: The part of the cohort that came, from 0 to 1.
  cohort_size: How many people first came on the cohort's day.
  visitors: Those of them who came on this day.
checks:
  assert: ["retention BETWEEN 0 AND 1"]
*/
WITH cohorts AS (
  SELECT ds AS cohort, new_visitors AS cohort_size
  FROM new_visitors
  WHERE ds BETWEEN date_sub('{{ ds }}', 30) AND '{{ ds }}' AND new_visitors > 0
),
came AS (
  SELECT first_day AS cohort, count(*) AS visitors
  FROM visitor_days
  WHERE ds = '{{ ds }}'
  GROUP BY first_day
)
SELECT
  cohorts.cohort,
  datediff('{{ ds }}', cohorts.cohort) AS days_later,
  cohorts.cohort_size,
  coalesce(came.visitors, 0) AS visitors,
  coalesce(came.visitors, 0) / cohorts.cohort_size AS retention
FROM cohorts
LEFT JOIN came ON came.cohort = cohorts.cohort
