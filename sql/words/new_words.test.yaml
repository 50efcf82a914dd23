date: 2024-03-01
given:
  search_clicks:
    - {query: honey, url: /a, clicks: 9}
  rising_words:
    - {word: honey, searches: 9, usual: 0}
expect:
  - {word: honey, searches: 9, is_new: false}
