- name: one query, however it was typed and escaped
  date: 2024-03-02
  given:
    page_events:
      - {event: view, curl: /a, referrer: "https://www.google.de/search?q=+Bee%20%20Hive"}
      - {event: view, curl: /a, referrer: "https://yandex.ru/search/?text=bee%E3%80%80hive"}
      - {event: view, curl: /b, referrer: "https://www.baidu.com/s?wd=%B7%E4%C3%DB"}
      - {event: view, curl: /b, referrer: "https://www.so.com/s?q=%E8%9C%82%E8%9C%9C"}
      - {event: view, curl: /a, referrer: "https://example.com/search?q=bee+hive"}
      - {event: leave, curl: /a, referrer: "https://www.google.de/search?q=bee+hive"}
  expect:
    - {query: bee hive, url: /a, clicks: 2}
    - {query: 蜂蜜, url: /b, clicks: 2}
