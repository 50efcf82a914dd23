DB=apiary
DROP_ZONE=${DROP_ZONE:-/data/drop}
HIVE=${HIVE:-/opt/hive/bin/hive}
REPORT_PASSWORD='w4x-and-comb'

log() {
    echo "$(date '+%F %T') $*"
}

run_sql() {
    $HIVE -S -e "USE $DB; $1" || { log "Hive failed"; exit 1; }
}
