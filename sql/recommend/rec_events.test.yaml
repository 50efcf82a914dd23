date: 1970-01-01
given:
  page_events:
    - {user_name: ann, session_id: s, curl: "a#comments", event: view, event_id: e1, ts: "1970-01-01 00:01:00"}
    - {session_id: s, curl: a, event: click, target: "b?p=7&utm_source=x&utm_medium=y", ts: "1970-01-01 00:02:00"}
    - {user_name: "", curl: "a#/post/7", event: like, ts: "1970-01-01 00:03:00"}
    - {curl: a, event: click}
    - {curl: a, event: leave}
expect:
  - {reader: "user:ann", url: a, event: view, event_id: e1, moment: 60}
  - {reader: "session:s", url: "b?p=7", event: click, event_id: null, moment: 120}
  - {reader: "", url: "a#/post/7", event: like, event_id: null, moment: 180}
