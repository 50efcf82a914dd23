# Where days begin and end. After a change, the next run parses the sources again.
timezone: UTC

# Tasks read these as {{ var.name }} or ${name}.
vars: {}

targets:
  local: {}  # DuckDB over Parquet in var/, and SQLite in var/honeyhouse.db
  # prod:
  #   database: mysql://bi:${MYSQL_PASSWORD}@mysql/bi
