"""Taking steps: producing partitions, checking them and committing them."""
