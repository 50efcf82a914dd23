"""What each session sets, so that answers do not depend on how a cluster is configured.

Sessions are in UTC, where a timestamp is the time that it shows. The renderer writes the
warehouse's zone into the functions that need it.
"""

from honeyhouse.engines.hive.servers import Server

# On Hive 4, it is turned off for each statement that needs that. See vectorizing.py.
VECTORIZED = "hive.vectorized.execution.enabled"
_PARTITIONS = "100000"

_HIVE = {
    "hive.local.time.zone": "UTC",
    "hive.groupby.position.alias": "false",
    "hive.strict.checks.cartesian.product": "false",
    "hive.strict.checks.orderby.no.limit": "false",
    "hive.strict.checks.no.partition.filter": "false",
    # A partition that is pointed at new files keeps its old statistics.
    "hive.compute.query.using.stats": "false",
    "hive.stats.autogather": "false",
    "hive.optimize.cte.materialize.threshold": "-1",
    # Otherwise Hive 4.0 loses a WHERE that compares the columns of two lateral views.
    "hive.ppd.remove.duplicatefilters": "false",
    # As text, a result's row would be split at a newline in a value.
    "hive.query.result.fileformat": "SequenceFile",
    "hive.exec.dynamic.partition.mode": "nonstrict",
    "hive.exec.max.dynamic.partitions": _PARTITIONS,
    "hive.exec.max.dynamic.partitions.pernode": _PARTITIONS,
    # Unless this is set, Tez takes MapReduce's 120, which a query of a dozen stages is past.
    "tez.counters.max": "10000",
    "hive.server2.long.polling.timeout": "500ms",
}

HIVE_3 = _HIVE | {
    # What vectorizing.py lists has been shown to agree only on Hive 4.
    VECTORIZED: "false",
    # Sorted by partition, a task writes one Parquet file at a time, and not hundreds.
    "hive.optimize.sort.dynamic.partition": "true",
    # Looking in it fails a query with a NullPointerException, and it never holds an external table's rows.
    "hive.query.results.cache.enabled": "false",
    # See int96.py.
    "hive.parquet.timestamp.skip.conversion": "true",
}

HIVE_4 = _HIVE | {
    "hive.optimize.sort.dynamic.partition.threshold": "1",
    "hive.default.nulls.last": "false",
    "hive.strict.timestamp.conversion": "false",
    # The default, INT96, is shifted by the zone of the server's JVM.
    "hive.parquet.write.int64.timestamp": "true",
    "hive.parquet.timestamp.time.unit": "micros",
    "hive.parquet.date.proleptic.gregorian": "true",
    "hive.parquet.date.proleptic.gregorian.default": "true",
}

SPARK = {
    f"spark.sql.{name}": value
    for name, value in {
        "session.timeZone": "UTC",
        "ansi.enabled": "false",
        "caseSensitive": "false",
        "groupByOrdinal": "false",
        "storeAssignmentPolicy": "LEGACY",
        "mapKeyDedupPolicy": "LAST_WIN",
        "legacy.sizeOfNull": "true",
        "legacy.timeParserPolicy": "CORRECTED",
        "datetime.java8API.enabled": "true",
        "hive.convertMetastoreParquet": "true",
        "parquet.outputTimestampType": "TIMESTAMP_MICROS",
        "parquet.datetimeRebaseModeInRead": "CORRECTED",
        "parquet.datetimeRebaseModeInWrite": "CORRECTED",
        # It breaks a plan in which a window's result takes the name of its argument, over a UNION.
        "optimizer.excludedRules": "org.apache.spark.sql.catalyst.optimizer.RemoveRedundantAliases",
        # DESCRIBE would shorten a wide struct's type.
        "debug.maxToStringFields": "100000",
    }.items()
}

FOR_SERVER = {Server.HIVE_3: HIVE_3, Server.HIVE_4: HIVE_4, Server.SPARK: SPARK}

# A compiled descriptor has hundreds of nested expressions, and nothing for an optimizer to find.
HIVE_PARSING = {"hive.cbo.enable": "false"}
SPARK_PARSING = {
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.subexpressionElimination.enabled": "false",
}
