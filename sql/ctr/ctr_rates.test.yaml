given:
  ctr_inputs:
    - {channel: -1, duration: 31, finish: 1}
    - {channel: -1, duration: 300, finish: 0}
    - {channel: 2, audio_cluster: 3, visual_cluster: -1, finish: 1}
expect:
  - {label: finish, feature: duration, band: 30, actions: 2, rate: 0.5, low: 0.094529, high: 0.905471}
  - {label: finish, feature: audio_cluster, band: 3, actions: 1, rate: 1, low: 0.206543, high: 1}
  - {label: finish, feature: channel, band: 2, actions: 1, rate: 1, low: 0.206543, high: 1}
