date: 2024-03-01
given:
  access_log:
    - {ip: a, status: 404, path: /gone}
    - {ip: b, status: 404, path: /gone, agent: curl/8}
    - {ip: a, status: 500, path: /cart}
    - {ip: a, status: 301, path: /moved}
    - {ip: c, status: 400}
expect:
  - {rank: 1, path: /gone, status: 404, requests: 2, people: 1}
  - {rank: 2, path: /cart, status: 500, requests: 1, people: 1}
