"""The probes of tests/hiveql, as Honeyhouse sends them to a cluster, beside the embedded engine's answers."""

from contextlib import closing, contextmanager

import pyarrow.parquet as pq

from honeyhouse.engines import open_engine
from honeyhouse.errors import SqlError
from honeyhouse.hiveql.bind import bind_sql
from honeyhouse.hiveql.expressions import SqlCatalog
from honeyhouse.settings import Target
from tests.hiveql.embedded import COLUMNS, Embedded


class Cluster(Embedded):
    """It answers as `Embedded` does, over the same rows."""

    def __init__(self, engine, edges_file):
        self.engine = engine
        edges = engine.upload(pq.read_table(edges_file).to_batches(), COLUMNS)
        self.catalog = SqlCatalog({"edges": edges.table})

    def refuses(self, sql):
        """Whether Honeyhouse will not send a query to this kind of server."""
        query = bind_sql(sql, self.catalog)
        try:
            self.engine._renderer().query(query)
        except SqlError:
            return True
        return False


@contextmanager
def both_engines(target, folder, zone="UTC"):
    embedded = Embedded(folder, zone)
    with closing(embedded.engine), closing(open_engine(Target("", **target, database=""), zone)) as engine:
        yield embedded, Cluster(engine, embedded.file)
