#!/bin/bash
. "$(dirname "$0")/../conf/env.sh"

sqoop export \
    --connect "jdbc:mysql://127.0.0.1:1/report?useSSL=false" \
    --username bi --password "$REPORT_PASSWORD" \
    --table sales --update-key dt --update-mode allowinsert \
    --export-dir /user/hive/warehouse/$DB.db/ads_sales \
    --input-fields-terminated-by '\t'
