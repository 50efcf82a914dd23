date: 2024-03-01
given:
  access_log:
    - {ip: a, ts: 2024-03-01 09:00:00, method: GET, status: 200, path: /z}
    - {ip: a, ts: 2024-03-01 09:00:00, method: GET, status: 200, path: /y}
    - {ip: a, ts: 2024-03-01 09:30:00, method: GET, status: 200, path: /x}
    - {ip: a, ts: 2024-03-01 09:45:00, method: GET, status: 200, path: /keeps-no-session-alive.js}
    - {ip: a, ts: 2024-03-01 10:00:01, method: GET, status: 200, path: /w}
expect:
  - {session_no: 1, started_at: 2024-03-01 09:00:00, seconds: 1800, pageviews: 3, entry_page: /y}
  - {session_no: 2, started_at: 2024-03-01 10:00:01, seconds: 0, pageviews: 1, entry_page: /w}
