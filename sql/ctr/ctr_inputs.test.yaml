given:
  ctr_actions: [{uid: 1, item_id: 1, user_city: 7, fold: 3}]
  ctr_counts: [{field: uid, id: 1, bin: 4}, {field: item_id, id: 1, bin: 9}]
  ctr_city_rates:
    - {field: user_city, city: 7, fold: 3, finish_rate: 0.25}
    - {field: user_city, city: 7, fold: 4, finish_rate: 0.75}
  ctr_media: [{medium: audio, item_id: 1, cluster_id: 5, components: [0.5, -1, 0, 2]}]
expect:
  - {
      uid_bin: 4, item_id_bin: 9, music_id_bin: -1, user_city_finish: 0.25, topic: -1, gender: -1, beauty: null,
      audio_cluster: 5, audio_missing: 0, audio_1: 0.5, audio_4: 2, visual_cluster: -1, visual_missing: 1, visual_1: null,
    }
