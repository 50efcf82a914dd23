date: 2024-03-01
given:
  sessions: [{ip: twice}, {ip: twice}, {ip: once}, {ip: earlier, ds: 2024-02-29}]
expect:
  - {ip: twice}
  - {ip: once}
