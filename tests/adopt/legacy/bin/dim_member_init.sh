#!/bin/bash
. "$(dirname "$0")/../conf/env.sh"
if [ $# -ne 1 ]; then
    echo "Give the first day."
    exit 2
fi

run_sql "INSERT OVERWRITE TABLE dim_member
SELECT id, name, town, '1970-01-01', '9999-12-31' FROM ods_member WHERE dt = '$1'"
