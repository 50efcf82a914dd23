title: Video CTR
description: Which short videos are finished and liked, and how well a baseline model foretells it.
order: 6
panels:
  - title: Finish rate
    type: number
    table: ctr_model
    where: label = 'finish'
    description: In the training sample.
    values: {value: max(base_rate), format: percent}
  - title: Like rate
    type: number
    table: ctr_model
    where: label = 'liked'
    description: In the training sample.
    values: {value: max(base_rate), format: percent}
  - title: AUC for finishing
    type: number
    table: ctr_model
    where: label = 'finish'
    description: Held out. Chance is 0.5.
    values: max(auc)
  - title: AUC for liking
    type: number
    table: ctr_model
    where: label = 'liked'
    description: Held out. Chance is 0.5.
    values: max(auc)

  - title: Finishing, by length
    description: By the start of each 5 seconds, with 95% intervals. The last is 30 and over.
    type: line
    table: ctr_rates
    where: label = 'finish' AND feature = 'duration'
    by: band
    values: {Finished: {value: rate, low: low, high: high, format: percent}}
  - title: Liking, by channel
    description: With 95% intervals.
    type: bar
    table: ctr_rates
    where: label = 'liked' AND feature = 'channel'
    by: band
    values: {Liked: {value: rate, low: low, high: high, format: percent}}

  - title: Finishing, by sound
    description: By cluster of the audio features, with 95% intervals.
    type: bar
    table: ctr_rates
    where: label = 'finish' AND feature = 'audio_cluster'
    by: band
    values: {Finished: {value: rate, low: low, high: high, format: percent}}
  - title: Liking, by look
    description: By cluster of the visual features, with 95% intervals.
    type: bar
    table: ctr_rates
    where: label = 'liked' AND feature = 'visual_cluster'
    by: band
    values: {Liked: {value: rate, low: low, high: high, format: percent}}
  - title: What audio and pictures add
    description: The baseline's held-out AUC, without their features and with them.
    type: table
    table: ctr_model
    by: label
    values: {Without: auc_without_media, With: auc, Gain: auc - auc_without_media}
    width: full

  - title: The actions' columns
    description: Missing is NULL or -1.
    type: table
    table: ctr_profile
    by: column_name
    values:
      Distinct: distinct_values
      Missing: {value: missing / row_count, format: percent}
      Least: minimum
      Median: median
      99th percentile: p99
      Greatest: maximum
    width: full
