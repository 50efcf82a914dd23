date: 2024-03-01
given:
  access_log:
    - {ip: too early, ds: 2024-02-23}
    - {ip: a, ds: 2024-02-24}
    - {ip: a}
    - {ip: b, method: GET, status: 200, path: /}
    - {ip: too late, ds: 2024-03-02}
expect:
  - {visitors: 2, people: 1}
