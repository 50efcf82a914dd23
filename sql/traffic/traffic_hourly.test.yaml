date: 2024-03-01
given:
  access_log:
    - {ip: a, ts: 2024-03-01 09:00:00, method: GET, status: 200, path: /}
    - {ip: a, ts: 2024-03-01 09:59:59, status: 404}
    - {ip: a, ts: 2024-03-01 23:00:00, method: GET, status: 200, path: /}
expect:
  - {hour: 9, requests: 2, visitors: 1, pageviews: 1}
  - {hour: 23, requests: 1, visitors: 1, pageviews: 1}
