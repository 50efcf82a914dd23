"""The embedded engine: DuckDB in memory, over one Parquet file per partition."""
