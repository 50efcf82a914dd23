"""Running jobs, and whatever else comes from a browser, in child processes that are held to limits."""
