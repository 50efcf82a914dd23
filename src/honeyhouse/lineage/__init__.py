"""Where each table and each column comes from."""
