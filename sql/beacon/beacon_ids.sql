/* task
description: >
  The ids of the beacons that arrived in the day. page_events looks back through these and not through
  file_pv_track, which is larger and may have a shorter retention.
columns:
  event_id: A beacon's id, which is the same if it is sent again.
*/
SELECT DISTINCT event_id
FROM file_pv_track
WHERE ds = '{{ ds }}' AND event_id <> ''
