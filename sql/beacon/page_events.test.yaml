name: a beacon that was sent again counts once, on its first day
date: 2024-03-02
given:
  beacon_ids:
    - {ds: 2024-03-01, event_id: before-midnight}
    - {ds: 2024-02-10, event_id: last-visit}
  file_pv_track:
    - {hr: "00", ts: "2024-03-02 00:00:04", event_id: before-midnight, curl: /a}
    - {hr: "09", ts: "2024-03-02 09:00:00", event_id: last-visit, curl: /a}
    - {hr: "09", ts: "2024-03-02 09:59:59", event_id: twice, curl: /b, tos: 7}
    - {hr: "10", ts: "2024-03-02 10:00:05", event_id: twice, curl: /b, tos: 7}
    - {hr: "11", ts: "2024-03-02 11:00:00", curl: /no-id}
    - {hr: "11", ts: "2024-03-02 11:00:00", curl: /no-id}
expect:
  - {ts: "2024-03-02 09:59:59", curl: /b, tos: 7}
  - {ts: "2024-03-02 11:00:00", curl: /no-id, tos: null}
  - {ts: "2024-03-02 11:00:00", curl: /no-id, tos: null}
