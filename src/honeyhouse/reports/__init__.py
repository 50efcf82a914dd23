"""Dashboards and Explore: what a page shows of published tables, and of metrics."""
