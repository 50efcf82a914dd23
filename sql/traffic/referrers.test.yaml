date: 2024-03-01
given:
  access_log:
    - {ip: a, method: GET, status: 200, path: /, referrer: "https://www.Search.example/?q=bees"}
    - {ip: b, method: GET, status: 200, path: /, referrer: "http://search.example/"}
    - {ip: a, method: GET, status: 200, path: /logo.png, referrer: "https://own.example/"}
    - {ip: a, method: GET, status: 200, path: /about, referrer: "https://own.example/"}
    - {ip: c, method: GET, status: 200, path: /, referrer: "-"}
expect:
  - {rank: 1, host: search.example, pageviews: 2, visitors: 2}
