"""Planning which steps to take, and taking them."""
