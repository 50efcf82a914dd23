#!/bin/bash
# Usage: load_ods.sh order|member|all [DAY]
source "$(dirname "$0")/../conf/env.sh"
day=${2:-$(date -d '-1 day' +%F)}

load() {
    for name in "$@"; do
        log "Loading $name"
        run_sql "LOAD DATA LOCAL INPATH '$DROP_ZONE/$name/$day' OVERWRITE INTO TABLE ods_$name PARTITION (dt = '$day')"
    done
}

case $1 in
    order|member) load "$1" ;;
    all) load order member ;;
    *) echo "Name a table, or all."; exit 2 ;;
esac
