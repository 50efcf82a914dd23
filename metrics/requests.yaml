description: Every request to the web server, bots' and assets' too.
table: access_log
time: ts
dimensions:
  path: path
  status: status
  outcome: {value: "if(status >= 400, 'error', 'ok')", description: An error has a status of 400 or more.}
  client: if(is_bot(agent), 'bots', 'people')
  method: method
measures:
  requests: count(*)
  addresses: {value: count(DISTINCT ip), description: Distinct addresses of people and bots.}
  error_rate:
    value: count(if(status >= 400, 1, NULL)) / count(*)
    format: percent
    better: lower
  bytes_sent: {value: sum(bytes), title: Data sent, format: bytes}
