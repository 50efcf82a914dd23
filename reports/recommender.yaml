title: Recommender
description: How often each algorithm's answers are clicked. Where two intervals overlap much, wait for more data.
order: 7
panels:
  - {title: Answers, type: number, table: rec_ctr, where: period = 'all', values: sum(answers)}
  - {title: Answers with a click, type: number, table: rec_ctr, where: period = 'all', values: sum(clicked)}
  - title: Click-through
    type: number
    table: rec_ctr
    where: period = 'all'
    values: {value: sum(clicked) / sum(answers), format: percent}
  - {title: First day counted, type: number, table: rec_ctr, where: period <> 'all', values: min(period)}
  - {title: Last day counted, type: number, table: rec_ctr, where: period <> 'all', values: max(period)}

  - title: Click-through by algorithm
    description: With 95% intervals.
    type: bar
    table: rec_ctr
    where: period = 'all'
    by: algorithm
    values: {Clicked: {value: rate, low: low, high: high, format: percent}}
  - title: Click-through by day
    type: line
    table: rec_ctr
    where: period <> 'all'
    by: [period, algorithm]
    values: {value: rate, format: percent}

  - title: The algorithms
    type: table
    table: rec_ctr
    where: period = 'all'
    by: algorithm
    values:
      Visitors: visitors
      Answers: answers
      With a click: clicked
      Click-through: {value: rate, low: low, high: high, format: percent}
    width: full
