date: 2024-03-01
given:
  sessions:
    - {entry_page: /b, pageviews: 1}
    - {entry_page: /b, pageviews: 2}
    - {entry_page: /a, pageviews: 1}
expect:
  - {rank: 1, path: /b, sessions: 2, bounce_rate: 0.5}
  - {rank: 2, path: /a, sessions: 1, bounce_rate: 1}
