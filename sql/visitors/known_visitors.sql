/* task
description: >
  Every address that has viewed a page by the end of the month, and the first day on which it did.
  With it, a day need not read all the days before it to know who is new.
every: month
columns:
  ip: The address.
  first_day: The first day on which it viewed a page.
checks: {unique: [ip], not_null: [first_day]}
*/
WITH visits AS (
  SELECT ip, first_day AS day
  FROM known_visitors
  WHERE ds = add_months('{{ ds }}', -1)
  UNION ALL
  SELECT ip, ds AS day
  FROM daily_visitors
  WHERE ds BETWEEN '{{ ds }}' AND last_day('{{ ds }}')
)
SELECT ip, min(day) AS first_day
FROM visits
GROUP BY ip
