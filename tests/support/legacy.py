"""A warehouse of shell scripts, in tests/adopt/legacy, and three days of its data."""

from tests.support import ROOT

LEGACY = ROOT / "tests/adopt/legacy"
FILES = {
    "2024-02-28": {
        "member": ["1,Ann,Leeds", "2,Bo,York"],
        "order": ["1\t1\t10.00\t\\N", "2\t2\t5.50\tSPRING"],
    },
    "2024-02-29": {
        "member": ["1,Ann,Hull", "3,蜜蜂,\\N"],
        "order": ["3\t1\t2.25\t", "4\t3\t\\N\t\\N\tone more", "5\t9\t1.00\t\\N"],
    },
    "2024-03-01": {"member": ["1,Ann,Leeds"], "order": ["6\t1\t4.00\tSPRING", "7\t2\t8.00\t\\N"]},
}
TABLES = ("ods_order", "ods_member", "dim_member", "dwd_order", "dws_member_total", "ads_sales")


def drop_files(shop):
    """Write the days' files as the shop delivers them, and return their folder."""
    for day, tables in FILES.items():
        for table, lines in tables.items():
            shop.write(f"drop/{table}/{day}/part-0", lines)
    return shop.root / "drop"


def load_all(shop):
    folder = drop_files(shop)
    for day, tables in FILES.items():
        for table in tables:
            shop.warehouse.load(f"apiary.ods_{table}", folder / table / day)
