date: 2024-03-01
given:
  access_log:
    - {ip: a, method: GET, status: 200, path: /, bytes: 100}
    - {ip: a, method: GET, status: 200, path: /site.css, bytes: 20}
    - {ip: b, method: GET, status: 200, path: /, bytes: 3, agent: Googlebot/2.1}
    - {ip: c, method: GET, status: 404, path: /gone}
    - {ip: d, method: GET, status: 200, path: /, bytes: 999, ds: 2024-02-29}
expect:
  - {requests: 4, visitors: 3, bytes: 123, pageviews: 1, errors: 1}
