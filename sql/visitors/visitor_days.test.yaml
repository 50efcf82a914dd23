date: 2024-03-05
given:
  daily_visitors: [{ip: old}, {ip: new}, {ip: recent}, {ip: recent, ds: 2024-03-02}]
  known_visitors:
    - {ip: old, first_day: 2024-01-05, ds: 2024-02-01}
    - {ip: absent, first_day: 2024-02-29, ds: 2024-02-01}
expect:
  - {ip: old, first_day: 2024-01-05}
  - {ip: recent, first_day: 2024-03-02}
  - {ip: new, first_day: 2024-03-05}
