date: 2024-03-01
given:
  access_log:
    - {ip: a, ts: 2024-03-01 09:00:00, method: GET, status: 200, path: /, referrer: "https://www.google.de/", query: "utm_campaign=spring+sale"}
    - {ip: a, ts: 2024-03-01 09:00:01, method: GET, status: 200, path: /logo.png, referrer: "https://own.example/"}
    - {ip: a, ts: 2024-03-01 09:05:00, method: GET, status: 200, path: /shop, referrer: "https://own.example/"}
    - {ip: a, ts: 2024-03-01 12:00:00, method: GET, status: 200, path: /about, referrer: "-"}
  sessions:
    - {ip: a, started_at: 2024-03-01 09:00:00, seconds: 300, pageviews: 2, entry_page: /}
    - {ip: a, started_at: 2024-03-01 12:00:00, seconds: 0, pageviews: 1, entry_page: /about}
expect:
  - {path: /, referrer: google.de, is_bounce: false, entry_page: /, channel: Search, campaign: spring sale}
  - {path: /shop, referrer: null, is_bounce: false, entry_page: /, channel: Search, campaign: spring sale}
  - {path: /about, referrer: null, is_bounce: true, entry_page: /about, channel: Direct, campaign: null}
