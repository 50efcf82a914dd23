"""The reference project gives the same tables on DuckDB and on Spark."""

from tests.cluster.test_reference import require_equal_tables


def test_every_table_is_equal_on_spark(reference, new_target, spark_port):
    require_equal_tables(reference, new_target(spark_port))
