"""The ledger: what was loaded, built and published, kept in SQLite or MySQL."""
