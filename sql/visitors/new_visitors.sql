/* task
description: The people who viewed a page on the day, as new or returning.
publish: true
columns:
  new_visitors: Addresses that had viewed no page on any earlier day.
  people: Addresses that viewed a page on the day.
  returning_visitors: Those that had viewed one on an earlier day.
checks:
  assert: ["new_visitors + returning_visitors = people"]
*/
SELECT
  count(*) AS people,
  count(if(first_day = '{{ ds }}', 1, NULL)) AS new_visitors,
  count(if(first_day < '{{ ds }}', 1, NULL)) AS returning_visitors
FROM visitor_days
WHERE ds = '{{ ds }}'
