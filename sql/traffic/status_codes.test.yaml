date: 2024-03-01
given:
  access_log: [{status: 200}, {status: 200}, {status: 200}, {status: 404}]
expect:
  - {status: 200, requests: 3, share: 0.75}
  - {status: 404, requests: 1, share: 0.25}
