#!/bin/bash
. "$(dirname "$0")/../conf/env.sh"
if [ -n "$1" ]; then
    day=$1
else
    day=`date -d "-1 day" +%F`
fi
day_before=`date -d "$day -1 day" +%F`

$HIVE <<EOF
USE $DB;
-- A member who has changed gets a new row; the old one ends the day before.
INSERT OVERWRITE TABLE dim_member
SELECT old.id, old.name, old.town, old.start_day,
       if(new.id IS NOT NULL AND old.end_day = '9999-12-31', '$day_before', old.end_day)
FROM dim_member old
LEFT JOIN (SELECT id FROM ods_member WHERE dt = '$day') new ON new.id = old.id
UNION ALL
SELECT id, name, town, '$day', '9999-12-31' FROM ods_member WHERE dt = '$day';
EOF
