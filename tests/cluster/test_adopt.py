"""A warehouse of shell scripts is run day by day on Apache Hive, and then adopted."""

import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.cluster.servers import raw_cursor
from tests.support.legacy import FILES, LEGACY, TABLES, drop_files, load_all


def run_as_cron_did(shop, port):
    command = f"{sys.executable} {Path(__file__).with_name('hive_command.py')}"
    environment = os.environ | {"HIVE": command, "HIVE_PORT": str(port), "DROP_ZONE": str(drop_files(shop))}

    def run(*words):
        subprocess.run(words, env=environment, cwd=LEGACY, check=True)

    run(*command.split(), "-f", "ddl/tables.hql")
    for number, day in enumerate(FILES):
        run("bash", "bin/load_ods.sh", "all", day)
        if number == 0:
            run("bash", "bin/dim_member_init.sh", day)
            run("bash", "bin/reports.sh", day)
        else:
            run("bash", "bin/nightly.sh", day)


@pytest.mark.timeout(900)
def test_the_adopted_project_gives_the_old_rows_and_writes_nothing_of_the_old(shop, hive_port, new_target):
    run_as_cron_did(shop, hive_port)
    with closing(raw_cursor(hive_port)) as cursor:

        def hive(sql):
            cursor.execute(sql)
            return sorted(cursor.fetchall(), key=repr) if cursor.description else None

        old = {table: hive(f"SELECT * FROM apiary.{table}") for table in TABLES}
        assert [len(rows) for rows in old.values()] == [7, 5, 5, 7, 10, 3]

        shop.cli("adopt", LEGACY)
        load_all(shop)
        shop.run()
        for table in TABLES:
            assert sorted(shop.rows(f"SELECT * FROM apiary.{table}"), key=repr) == old[table], table

        target = new_target(hive_port)
        shop.configure(targets={"prod": target})
        aside = target["engine"].rpartition("/")[2] + "_apiary"
        assert "Hive's own table is read" in shop.cli("-t", "prod", "load", "ods_order", "x", code=2).stderr
        shop.cli("-t", "prod", "run", "dwd_order")
        assert hive("SHOW TABLES IN apiary") == sorted((table,) for table in TABLES)
        assert hive("SELECT * FROM apiary.dwd_order") == old["dwd_order"]
        assert hive(f"SELECT * FROM {aside}.dim_member") == old["dim_member"]

        hive("ALTER TABLE apiary.dwd_order DROP PARTITION (dt = '2024-03-01')")
        differences = shop.json("-t", "prod", "diff", "dwd_order", "--against", "apiary.dwd_order")
        assert [(row["change"], row["partition"]) for row in differences] == [("added", "dt=2024-03-01")] * 2

        # After the switch, a table takes its name as soon as the old one has given it up.
        shop.configure(switched_over=True)
        hive("ALTER TABLE apiary.dwd_order RENAME TO apiary.old_dwd_order")
        assert shop.json("-t", "prod", "query", "SELECT count(*) AS n FROM apiary.dwd_order") == [{"n": 7}]
        assert hive("SELECT * FROM apiary.dwd_order") == old["dwd_order"]
        assert hive(f"SHOW TABLES IN {aside}") == [("dim_member",)]
        assert shop.json("-t", "prod", "run", "dwd_order") == []

        # A source that is no longer read in place takes nothing away, and gets its history from its files.
        shop.configure(read_in_place=["apiary.ods_member"])
        shop.cli("-t", "prod", "run", "dwd_order")
        assert hive("SELECT * FROM apiary.dwd_order") == old["dwd_order"]
        assert hive("SELECT * FROM apiary.ods_order") == old["ods_order"]
        for day in FILES:
            shop.cli("-t", "prod", "load", "ods_order", shop.root / "drop/order" / day)
        shop.cli("-t", "prod", "run", "dwd_order")
        assert hive(f"SELECT count(*) FROM {aside}.ods_order") == [(7,)]
        assert hive("SELECT * FROM apiary.dwd_order") == old["dwd_order"]


def test_a_python_table_function_on_hive(shop, hive_port, new_target):
    shop.configure(targets={"local": new_target(hive_port)})
    shop.write(
        "macros/words.py",
        [
            "from collections.abc import Iterator",
            "from honeyhouse import function",
            "@function",
            "def words(text: str) -> Iterator[tuple[int, str]]:",
            "    yield from enumerate(text.split())",
        ],
    )
    sql = "SELECT n, word FROM (SELECT 'a b' AS line) t LATERAL VIEW words(line) w AS n, word"
    assert sorted(shop.rows(sql)) == [(0, "a"), (1, "b")]
