#!/bin/bash
day=$1
cat <<EOF
INSERT OVERWRITE TABLE dws_member_total PARTITION (dt = '$day')
SELECT member_id, sum(orders), sum(amount)
FROM (
    SELECT member_id, orders, amount FROM dws_member_total WHERE dt = date_sub('$day', 1)
    UNION ALL
    SELECT member_id, 1 AS orders, amount FROM dwd_order WHERE dt = '$day'
) both_days
GROUP BY member_id;
EOF
