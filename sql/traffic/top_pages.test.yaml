date: 2024-03-01
vars: {top: 2}
given:
  access_log:
    - {ip: a, method: GET, status: 200, path: /c}
    - {ip: a, method: GET, status: 200, path: /c}
    - {ip: a, method: GET, status: 200, path: /b}
    - {ip: b, method: GET, status: 200, path: /a}
    - {ip: b, method: POST, status: 200, path: /b}
expect:
  - {rank: 1, path: /c, pageviews: 2, visitors: 1}
  - {rank: 2, path: /a, pageviews: 1, visitors: 1}
