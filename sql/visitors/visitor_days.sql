/* task
description: Each address that viewed a page on the day, and the first day on which it ever did.
checks: {unique: [ip], not_null: [first_day]}
columns:
  ip: The address.
  first_day: The first day on which it viewed a page.
*/
WITH today AS (
  SELECT ip
  FROM daily_visitors
  WHERE ds = '{{ ds }}'
),
visits AS (
  SELECT ip, first_day AS day
  FROM known_visitors
  WHERE ds = add_months(trunc('{{ ds }}', 'MM'), -1)
  UNION ALL
  SELECT ip, ds AS day
  FROM daily_visitors
  WHERE ds BETWEEN trunc('{{ ds }}', 'MM') AND '{{ ds }}'
)
SELECT today.ip, min(visits.day) AS first_day
FROM today
JOIN visits ON visits.ip = today.ip
GROUP BY today.ip
