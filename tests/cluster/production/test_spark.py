"""On Spark, the reference project gives the same tables as on DuckDB, and a person can be erased."""

from tests.cluster.test_erasure import require_erasure_from_storage
from tests.cluster.test_reference import require_equal_tables


def test_every_table_is_equal_on_spark(reference, new_target, spark_port):
    require_equal_tables(reference, new_target(spark_port))


def test_an_erasure(shop, new_target, spark_port):
    require_erasure_from_storage(shop, new_target(spark_port))
