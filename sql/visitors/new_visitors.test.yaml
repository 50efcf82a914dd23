date: 2024-03-01
given:
  visitor_days: [{first_day: 2024-03-01}, {first_day: 2024-03-01}, {first_day: 2024-02-01}]
expect:
  - {people: 3, new_visitors: 2, returning_visitors: 1}
