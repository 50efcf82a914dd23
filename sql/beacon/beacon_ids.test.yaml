date: 2024-03-02
given:
  file_pv_track:
    - {hr: "09", event_id: a}
    - {hr: "10", event_id: a}
    - {hr: "10", event_id: ""}
    - {hr: "10", curl: /no-id}
expect:
  - {event_id: a}
