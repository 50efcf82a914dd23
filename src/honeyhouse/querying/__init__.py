"""Answering queries: ad hoc SQL, the Python functions in it, and exports."""
