title: Retention
description: How people visit, and whether they come back. A person is an address that viewed a page.
order: 2
panels:
  - {title: Sessions, type: number, table: sessions_daily, values: sum(sessions)}
  - title: Bounce rate
    type: number
    table: sessions_daily
    values: {value: sum(bounces) / sum(sessions), format: percent, better: lower}
  # A day's mean is weighted by its sessions, so that a quiet day does not count as a busy one.
  - title: Session length
    type: number
    table: sessions_daily
    values: {value: sum(seconds_per_session * sessions) / sum(sessions), format: seconds}
  - title: Back the next day
    type: number
    table: retention_cohorts
    where: days_later = 1
    values: {value: sum(visitors) / sum(cohort_size), format: percent}

  - title: Cohorts
    description: Of the people who first came on a day, the part that came again so many days later.
    type: heatmap
    table: retention_cohorts
    where: days_later > 0
    by: [days_later, cohort]
    values: {value: sum(visitors) / sum(cohort_size), format: percent}
    width: full
  - title: Retention curve
    description: The part that came again, by days since the first visit, over all cohorts.
    type: line
    table: retention_cohorts
    where: days_later > 0
    by: days_later
    values: {Came again: {value: sum(visitors) / sum(cohort_size), format: percent}}
  - title: From a visit to a second page
    type: funnel
    table: sessions_daily
    values: {Sessions: sum(sessions), Saw a second page: sum(sessions) - sum(bounces)}

  - title: New and returning people
    type: area
    table: new_visitors
    by: ds
    values: {Returning: returning_visitors, New: new_visitors}
  - title: People in seven days
    description: Each counted once in the seven days that end with the day.
    type: line
    table: visitors_7d
    by: ds
    values: {People: people}

  - title: Entry pages
    description: Where sessions began.
    type: table
    metrics: traffic
    by: entry_page
    values: [sessions, bounce_rate]
    width: full
