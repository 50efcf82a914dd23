"""Where an address is, by a database in MaxMind's MMDB format."""

from functools import cache
from pathlib import Path

from honeyhouse import function

# Name the file here: from the project's folder, or by an absolute path. While this is empty, both
# functions give NULL. DB-IP Lite (db-ip.com) and GeoLite2 (maxmind.com) are free, with credit.
DATABASE = ""


@cache
def database():
    import maxminddb

    return maxminddb.open_database(Path(__file__).parents[1] / DATABASE)


def record(ip):
    if not DATABASE:
        return {}
    opened = database()
    try:
        return opened.get(ip.strip()) or {}
    except ValueError:
        # It is no address, or is one of IPv6 and the database has only IPv4.
        return {}


@function
def country(ip: str) -> str | None:
    """The two letters of the address's country, such as DE. NULL if it is not known."""
    found = record(ip)
    # Some databases have a flat record, with the code alone.
    named = found.get("country_code") or found.get("country")
    return named.get("iso_code") if isinstance(named, dict) else named


@function
def city(ip: str) -> str | None:
    """The English name of the address's city. NULL if it is not known, or the database has only countries."""
    named = record(ip).get("city")
    return named.get("names", {}).get("en") if isinstance(named, dict) else named or None
