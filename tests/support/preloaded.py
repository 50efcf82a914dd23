"""What the fork server imports once, to spare each forked command the time. See forked.py."""

import gc
import importlib

for name in (
    "alembic.command",
    "honeyhouse.building.produce",
    "honeyhouse.building.workers",
    "honeyhouse.engines.duckdb.engine",
    "honeyhouse.engines.duckdb.parsing",
    "honeyhouse.querying.query",
    "honeyhouse.workspace",
    "numpy",
    "pyarrow.compute",
    "pyarrow.dataset",
    "pyarrow.parquet",
    "pymysql",
    "rich.progress",
    "rich.table",
    "sqlalchemy.dialects.sqlite",
):
    importlib.import_module(name)

# Otherwise each fork's first collection of garbage copies all of that memory.
gc.freeze()
