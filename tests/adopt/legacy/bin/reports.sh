#!/bin/bash
here=$(cd "$(dirname "$0")"; pwd)
. "$here/../conf/env.sh"
day=${1:-$(date -d yesterday +%F)}

$HIVE --hivevar db=$DB --hivevar day=$day -f "$here/../sql/dwd_order.hql"
run_sql "$(bash "$here/print_dws_sql.sh" $day)"

sql="
INSERT INTO TABLE ads_sales
SELECT '$day', sum(if(dt = '$day', amount, 0)), sum(amount)
FROM dwd_order
WHERE substr(dt, 1, 7) = '${day:0:7}'
"
run_sql "$sql"
