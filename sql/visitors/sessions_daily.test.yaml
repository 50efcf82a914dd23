date: 2024-03-01
given:
  sessions: [{pageviews: 1, seconds: 0}, {pageviews: 4, seconds: 90}]
expect:
  - {sessions: 2, bounces: 1, bounce_rate: 0.5, pages_per_session: 2.5, seconds_per_session: 45}
