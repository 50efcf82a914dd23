"""Telling people who are not looking: mailed reports, alerts on metrics, and reports as files."""
