"""The web server: dashboards, and the API for submitted SQL. It holds no warehouse logic."""
