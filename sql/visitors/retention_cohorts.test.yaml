date: 2024-03-01
given:
  new_visitors:
    - {new_visitors: 9, ds: 2024-01-30}
    - {new_visitors: 4, ds: 2024-01-31}
    - {new_visitors: 2, ds: 2024-02-29}
  visitor_days: [{first_day: 2024-01-30}, {first_day: 2024-01-31}]
expect:
  - {cohort: 2024-01-31, days_later: 30, cohort_size: 4, visitors: 1, retention: 0.25}
  - {cohort: 2024-02-29, days_later: 1, cohort_size: 2, visitors: 0, retention: 0}
