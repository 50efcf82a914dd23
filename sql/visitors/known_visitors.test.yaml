date: 2024-03-01
given:
  daily_visitors: [{ip: old, ds: 2024-03-02}, {ip: new, ds: 2024-03-31}, {ip: new, ds: 2024-03-09}]
  known_visitors:
    - {ip: old, first_day: 2024-01-05, ds: 2024-02-01}
    - {ip: absent, first_day: 2024-02-29, ds: 2024-02-01}
expect:
  - {ip: old, first_day: 2024-01-05}
  - {ip: absent, first_day: 2024-02-29}
  - {ip: new, first_day: 2024-03-09}
