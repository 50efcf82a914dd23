"""Fetching articles from web sites, for a source of the type `web`. Its packages are the extra `web`."""
