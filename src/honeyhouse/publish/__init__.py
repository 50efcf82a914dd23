"""Copying built partitions into typed tables of the database, for dashboards."""
