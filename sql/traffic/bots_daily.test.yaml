date: 2024-03-01
given:
  access_log:
    - {ip: a, agent: Mozilla/5.0 (compatible; bingbot/2.0), bytes: 5}
    - {ip: b, agent: Mozilla/5.0 (X11; Linux x86_64), bytes: 7}
    - {ip: c}
expect:
  - {kind: bots, requests: 1, bytes: 5}
  - {kind: people, requests: 2, bytes: 7}
