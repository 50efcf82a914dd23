/* task
description: The largest face in each video that has one.
columns:
  gender: Of the largest face, 0 or 1, as the data set codes it.
  beauty: The data set's score for the largest face, from 0 to 1.
  face_x: The largest face's place across the picture, from 0 to 1.
  face_y: The largest face's place down the picture, from 0 to 1.
  face_width: The largest face's width, as a part of the picture's.
  face_height: The largest face's height, as a part of the picture's.
*/
WITH faces AS (
  SELECT
    item_id, face.gender, face.beauty,
    face.relative_position[0] AS face_x,
    face.relative_position[1] AS face_y,
    face.relative_position[2] AS face_width,
    face.relative_position[3] AS face_height
  FROM video_faces
  LATERAL VIEW explode(face_attrs) found AS face
),
ranked AS (
  SELECT
    *,
    row_number() OVER (
      PARTITION BY item_id
      ORDER BY face_width * face_height DESC, beauty DESC, gender, face_x, face_y, face_width, face_height
    ) AS place
  FROM faces
)
SELECT item_id, gender, beauty, face_x, face_y, face_width, face_height
FROM ranked
WHERE place = 1
