"""Trying a task without committing it: its unit tests, and a diff against what is stored."""
