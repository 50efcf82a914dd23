vars:
  max_duration: 300  # seconds
  bins: 10           # for the counts
  topics: 50
  components: 4      # of the audio, and of the pictures. Each is named under `numbers`.
  clusters: 8        # of the audio, and of the pictures
  smoothing: 20      # a city's rate starts from this many actions at the overall rate
  model_rows: 500000 # the baseline samples about this many actions
  # The columns of ctr_inputs that become features, in the order of ctr_features' arrays.
  categories: [
    uid, user_city, item_id, author_id, item_city, channel, music_id, device,
    uid_bin, device_bin, author_id_bin, music_id_bin, item_id_bin, publish_hour, topic, gender,
    audio_cluster, visual_cluster
  ]
  numbers: [
    duration, user_city_finish, user_city_like, item_city_finish, item_city_like,
    beauty, face_x, face_y, face_width, face_height,
    audio_missing, audio_1, audio_2, audio_3, audio_4,
    visual_missing, visual_1, visual_2, visual_3, visual_4
  ]
