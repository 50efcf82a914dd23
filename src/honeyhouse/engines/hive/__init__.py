"""The cluster engine: HiveServer2 of Apache Hive or of Spark, over Parquet in shared storage."""
