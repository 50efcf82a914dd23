"""Writes the tables of docs/hiveql.md: python -m tests.hiveql.support_page"""

from honeyhouse.engines.duckdb.rewrites import REWRITES
from honeyhouse.hiveql.functions import ALIASES, FAMILIES
from honeyhouse.hiveql.functions.refusals import REFUSED
from tests.support import ROOT

PAGE = ROOT / "docs/hiveql.md"
MARK = "<!-- Generated from here on, by: python -m tests.hiveql.support_page -->\n"


def _names(names):
    return ", ".join(f"`{name}`" for name in names)


def _family(title, functions):
    by_usage = {}
    for name in filter(REWRITES.__contains__, functions):
        aliases = [alias for alias, meant in ALIASES.items() if meant == name]
        spelt = f"`{name}` ({_names(aliases)})" if aliases else f"`{name}`"
        by_usage.setdefault(functions[name].usage, []).append(spelt)
    rows = (
        f"| {', '.join(names)} | {'<br>'.join(f'`{form}`' for form in usage.split(' | '))} |"
        for usage, names in by_usage.items()
    )
    return "\n".join([f"### {title}", "", "| functions | forms |", "|---|---|", *rows])


def page():
    refused = (f"| {_names(names.split())} | {remedy} |" for names, remedy in REFUSED.items())
    sections = [
        *(_family(*family) for family in FAMILIES.items()),
        "\n".join(
            ["### Refused functions", "", "| functions | why, and what to do |", "|---|---|", *refused]
        ),
    ]
    return PAGE.read_text().partition(MARK)[0] + MARK + "\n" + "\n\n".join(sections) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
