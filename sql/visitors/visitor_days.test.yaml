date: 2024-03-01
given:
  sessions: [{ip: old}, {ip: old}, {ip: new}]
  visitor_days:
    - {ip: old, first_day: 2024-01-05, ds: 2024-01-05}
    - {ip: old, first_day: 2024-01-05, ds: 2024-02-29}
    - {ip: absent, first_day: 2024-02-29, ds: 2024-02-29}
expect:
  - {ip: old, first_day: 2024-01-05}
  - {ip: new, first_day: 2024-03-01}
