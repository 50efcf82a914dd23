# How `honeyhouse recommend` makes its answers. A saved change takes effect within a second.
split: user  # user, address or random
time_limit_ms: 250  # for each plugin of your own, in one request

algorithms:
  blend:
    weight: 60  # its share of the visitors
    # Chosen on MovieLens, which has little text (docs/benchmarks.md). Raise topics and entities
    # to show articles that nobody has read yet, and let your own click-through judge.
    selection: &blended {itemcf: 1, covisits: 0.5, popular: 0.25, clusters: 0.05, topics: 0.05, entities: 0.05}
    scoring: &scored {interest: 0.05, engagement: 0.05}
  diverse:
    weight: 30
    selection: *blended
    scoring: *scored
    result: coverage
  # What the others must beat.
  popular:
    weight: 10
    selection: popular
