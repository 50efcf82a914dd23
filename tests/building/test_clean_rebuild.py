"""Whatever was loaded, unloaded, edited and run, the next run gives what a clean rebuild gives."""

import gzip
import random
import shutil

import pytest

from honeyhouse.workspace import Workspace
from tests.support.projects import EVENTS, Shop, event

TASKS = {
    "daily": "SELECT who, sum(n) * {k} AS n{more} FROM events WHERE ds = '{{{{ ds }}}}' GROUP BY who",
    "three_days": "SELECT count(DISTINCT who) + {k} AS n{more} FROM daily WHERE ds BETWEEN date_sub('{{{{ ds }}}}', 2) AND '{{{{ ds }}}}'",
    "running": "SELECT sum(n) + {k} AS n{more} FROM (SELECT n FROM daily WHERE ds = '{{{{ ds }}}}'"
    " UNION ALL SELECT n FROM running WHERE ds = '{{{{ ds_add(-1) }}}}') t",
    "ahead": "SELECT count(*) * {k} AS n{more} FROM events WHERE ds = date_add('{{{{ ds }}}}', 1)",
    "weekly": "/* task\nevery: week\n*/ SELECT max(n) * {k} AS n{more} FROM running WHERE ds BETWEEN '{{{{ ds }}}}' AND '{{{{ ds_end }}}}'",
    "ever": "SELECT (SELECT count(*) FROM events_rejects) + count(*) * {k} AS n{more} FROM three_days",
}


class Player:
    def __init__(self, shop, seed):
        self.shop, self.chance, self.serial = shop, random.Random(seed), 0
        self.files = {}
        shop.write("sql/_defaults.yaml", "publish: true")
        self.edit_descriptor()
        for name in TASKS:
            self.edit_task(name)

    def lines(self, count):
        made = []
        for _ in range(count):
            self.serial += 1
            line = event(
                f"2024-03-0{self.chance.randint(1, 6)} 23:30:00Z", self.chance.choice("abc"), self.serial
            )
            made.append(
                self.chance.choices([line, line + "\textra", "", f"junk {self.serial}"], [8, 1, 1, 1])[0]
                if made
                else line
            )
        return "".join(f"{line}\n" for line in made)

    def deliver(self, name):
        content, length = self.files[name]
        sent = content[:length].encode()
        self.shop.load("events", gzip.compress(sent) if self.chance.random() < 0.3 else sent, name)

    def load_new(self):
        content = self.lines(8)
        self.files[name := f"f{self.serial}"] = (
            content,
            self.chance.randint(content.index("\n") + 1, len(content)),
        )
        self.deliver(name)

    def grow(self):
        if self.files:
            content, length = self.files[name := self.chance.choice(sorted(self.files))]
            self.files[name] = content, self.chance.randint(length, len(content))
            self.deliver(name)

    def unload(self):
        if self.files:
            del self.files[name := self.chance.choice(sorted(self.files))]
            workspace = Workspace(self.shop.root)
            workspace.unload("events", str(self.shop.root / "in" / name))
            workspace.close()

    def edit_descriptor(self):
        self.shop.configure(timezone=self.chance.choice(["UTC", "Asia/Shanghai"]))
        self.shop.source(
            sources={
                "v1": EVENTS["sources"]["v1"] | {"extra_fields": self.chance.choice(["reject", "ignore"])}
            }
        )

    def edit_task(self, name=None):
        name = name or self.chance.choice(sorted(TASKS))
        self.shop.task(
            name,
            TASKS[name].format(k=self.chance.randint(1, 3), more=self.chance.choice(["", ", 'x' AS more"])),
        )

    def run_some(self):
        bound = {self.chance.choice(["start", "end"]): f"2024-03-0{self.chance.randint(1, 6)}"}
        self.shop.run(
            *self.chance.sample(sorted(TASKS), self.chance.randint(0, 2)), **self.chance.choice([bound, {}])
        )

    def play(self):
        moves = [self.load_new, self.grow, self.unload, self.edit_descriptor, self.edit_task, self.run_some]
        self.chance.choices(moves, [3, 5, 2, 1, 2, 4])[0]()


def contents(shop):
    tables = {
        name: sorted(shop.warehouse.query(f"SELECT * FROM {name}").to_pylist(), key=str)
        for name in ["events", "events_rejects", *TASKS]
    }
    for name in TASKS:
        if shop.sql(f"SELECT 1 FROM hh_publications WHERE target = '{name}'") and tables[name]:
            published = shop.sql(f"SELECT {', '.join(tables[name][0])} FROM {name}")
            assert sorted(published, key=str) == sorted(
                (tuple(row.values()) for row in tables[name]), key=str
            )
    return tables, shop.sql("SELECT target, part FROM hh_published ORDER BY 1, 2")


def accounts(shop):
    return shop.sql("SELECT sum(rejects), sum(skipped) FROM hh_files"), shop.sql(
        "SELECT table_name, part, row_count FROM hh_partitions ORDER BY 1, 2"
    )


@pytest.mark.parametrize(
    "seed", [1, 2, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (0, 3, 4, 5))]
)
def test_random_histories(shop, tmp_path, seed):
    player = Player(shop, seed)
    player.load_new()
    for _ in range(16):
        player.play()
    shop.run()
    clean = Shop(tmp_path / "clean")
    for part in ("schemas", "sql"):
        shutil.copytree(shop.root / part, clean.root / part, dirs_exist_ok=True)
    shutil.copy(shop.root / "warehouse.yaml", clean.root)
    for name, (content, length) in player.files.items():
        clean.load("events", content[:length], name)
    clean.run()
    assert contents(shop) == contents(clean)
    assert accounts(shop) == accounts(clean)
    assert shop.run() == []
