"""Dropping data on request: what is past its retention, and what no task writes any more."""
