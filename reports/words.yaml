title: Hot words
description: The commonest words of the texts, and the words that are rising in searches.
order: 4
days: 7
filters: word
panels:
  - title: Commonest words
    description: Over all the texts, with stop words left out.
    type: bar
    table: hot_words
    by: word
    values: {Times: freq}
    sort: Times desc
    limit: 15
  - title: Rising in searches
    description: A day's searches against the daily mean of the week before, smoothed.
    type: table
    table: rising_words
    # A word with no history, as on the first day, is new and not rising.
    where: usual > 0
    by: [word, ds]
    values: {Searches: searches, Usual: usual, Rise: rise}
    sort: Rise desc

  - title: The whole list
    type: table
    table: hot_words
    by: [rank, word]
    values: {Times: freq}
  - title: New in searches
    description: Words that nobody searched for in the week before.
    type: table
    table: new_words
    where: is_new
    by: [word, ds]
    values: {Searches: searches}
    sort: Searches desc
