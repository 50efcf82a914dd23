"""A state machine that uses a warehouse in every order, and holds it to promises 1 to 4 and 7.

What each table should hold is worked out here in Python, from the lines that were delivered. For a longer
search than the seeded one, set HONEYHOUSE_TEST_EXAMPLES.
"""

import gzip
import os
import shutil
import tempfile
from contextlib import closing
from datetime import date
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from honeyhouse import Warehouse
from honeyhouse.hiveql import plain
from honeyhouse.monitoring.status import status
from honeyhouse.periods import utc_now
from honeyhouse.workspace import Workspace
from tests.support.erasing import MARKED, holding
from tests.support.forked import is_killed_before
from tests.support.projects import Shop, event
from tests.support.scheduling import fire

DAYS = [f"2024-03-0{day}" for day in range(1, 6)]
INNER_SELECT = "SELECT who, n FROM events WHERE ds = '{{ ds }}'"
INNER_SCRIPT = """
    CREATE TABLE IF NOT EXISTS {table} (who string, n int) PARTITIONED BY (ds string);
    INSERT OVERWRITE TABLE {table} PARTITION (ds = '{{{{ ds }}}}') SELECT who, n FROM events WHERE ds = '{{{{ ds }}}}';
"""
# An edit shows in its own column, so that `n` has one right value whichever code built it.
DAILY = "SELECT sum(n) AS {n}, {edit} AS edit FROM {table} WHERE ds = '{{{{ ds }}}}'"
PAIR = "SELECT sum({n}) AS n FROM {daily} WHERE ds BETWEEN date_sub('{{{{ ds }}}}', 1) AND '{{{{ ds }}}}'"
APPENDING = """
    CREATE TABLE IF NOT EXISTS appended (day string, n bigint);
    INSERT INTO appended SELECT '{{{{ ds }}}}', {n} FROM {daily} WHERE ds = '{{{{ ds }}}}';
"""
PUBLISHED_AS = {None: False, "own name": True, "shown": {"table": "shown"}}

days = st.sampled_from(DAYS)
# After the first, which is a row, a line may also be a reject or a blank.
lines = st.tuples(days, st.lists(st.one_of(days, st.sampled_from(["junk", ""])), max_size=3))
environments = st.sampled_from(["one", "two"])
stages = st.integers(0, 12)


def total(values):
    """As SQL's sum."""
    present = [value for value in values if value is not None]
    return sum(present) if present else None


class UseOfAWarehouse(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.shop = Shop(self.folder / "shop")
        self.serial = 0
        # By name, each file's lines. A row is its day and its number.
        self.files = {}
        self.inner = "clean"
        self.inner_file = None
        self.read = "clean"
        self.edit = 0
        self.published = "own name"
        # The names of `daily` and of its column `n`, which renames change, and the header's keys that say so.
        self.daily = "daily"
        self.n = "n"
        self.renames = {}
        self.expired = set()
        # For each expired day that `daily` had built, the values that it may have from then on.
        self.history = {}
        self.shop.source(descriptor=MARKED)
        # By the number of their one line. It adds nothing to a sum, so that a frozen one stays right.
        self.erased = {}
        self.write_inner(is_script=False)

    def teardown(self):
        try:
            if self.files:
                self.run_everything()
        finally:
            shutil.rmtree(self.folder)

    def open(self, env=None):
        return closing(Workspace(self.shop.root, environment=env))

    def stored(self, table, columns, env=None):
        """By day, a table's rows."""
        with self.open(env) as workspace:
            if workspace.ledger.table(table) is None:
                return {}
            rows = plain.rows(workspace.query(f"SELECT ds, {columns} FROM {table} GROUP BY ds"))
            return dict(rows)

    def sums(self, table):
        return self.stored(table, "sum(n)")

    def daily_sums(self, env=None):
        return self.stored(self.daily, f"sum({self.n})", env)

    def delivered(self):
        """By day, the sum of the rows that have not expired."""
        found = {}
        for file in self.files.values():
            for day, number in file:
                if day in DAYS and day not in self.expired:
                    found[day] = found.get(day, 0) + number
        return found

    def write_inner(self, is_script):
        if self.inner_file:
            self.inner_file.unlink()
        self.serial += 1
        if is_script:
            self.inner_file = self.shop.task(f"script{self.serial}", INNER_SCRIPT.format(table=self.inner))
        else:
            self.inner_file = self.shop.task(self.inner, INNER_SELECT)
        self.write_daily()

    def write_daily(self):
        sql = DAILY.format(n=self.n, edit=self.edit, table=self.read)
        self.shop.task(self.daily, sql, publish=PUBLISHED_AS[self.published], **self.renames)
        self.shop.task("pair", PAIR.format(n=self.n, daily=self.daily))
        self.shop.task("appended", APPENDING.format(n=self.n, daily=self.daily))

    def add_lines(self, name, new):
        """Returns the file, as it is now."""
        for day in (new[0], *new[1]):
            self.serial += 1
            self.files.setdefault(name, []).append((day, self.serial))
        return self.shop.write(f"in/{name}", self.text(name))

    def text(self, name):
        made = [event(day, "ann", n) if day in DAYS else day and f"junk {n}" for day, n in self.files[name]]
        for at, (_, n) in enumerate(self.files[name]):
            made[at] = self.erased.get(n, made[at])
        return "".join(f"{line}\n" for line in made)

    def one_file(self, number):
        return sorted(self.files)[number % len(self.files)]

    @initialize()
    def begin(self):
        self.load((DAYS[0], DAYS[1:3]))
        self.shop.run()

    @rule(new=lines)
    def load(self, new):
        self.shop.warehouse.load("events", self.add_lines(f"{self.serial}.log", new))

    @precondition(lambda self: self.files)
    @rule(number=st.integers(0, 9), new=lines, stage=st.none() | stages)
    def grow(self, number, new, stage):
        path = self.add_lines(self.one_file(number), new)
        if stage is not None:
            is_killed_before(stage, self.shop, "load", "events", path)
        self.shop.warehouse.load("events", path)

    @precondition(lambda self: self.files)
    @rule(number=st.integers(0, 9))
    def deliver_again(self, number):
        """Promise 2."""
        again = gzip.compress(self.text(self.one_file(number)).encode())
        assert self.shop.load("events", again) == {"rows": 0, "rejects": 0, "skipped": 0}

    @precondition(lambda self: len(self.files) > 1)
    @rule(number=st.integers(0, 9))
    def unload(self, number):
        name = self.one_file(number)
        del self.files[name]
        with self.open() as workspace:
            workspace.unload("events", str(self.shop.root / "in" / name))

    @rule(number=st.integers(0, 9), is_built=st.booleans(), stage=st.none() | stages)
    def erase(self, number, is_built, stage):
        """The person's line stays in the file, which may grow or come again."""
        name = self.one_file(number)
        self.serial += 1
        person = f"someone{self.serial}"
        self.erased[self.serial] = event(self.files[name][0][0], person, 0)
        self.files[name].append(("erased", self.serial))
        self.shop.load("events", self.text(name), name)
        if is_built:
            self.shop.run()
        if stage is not None:
            is_killed_before(stage, self.shop, "erase", f"user={person}")
        self.shop.warehouse.erase(f"user={person}")
        assert holding(self.shop.root / "var", "someone") == []

    @rule(reads_inner=st.booleans())
    def edit_task(self, reads_inner):
        self.edit += 1
        self.read = self.inner if reads_inner else "events"
        self.write_daily()

    @rule()
    def edit_descriptor(self):
        self.serial += 1
        version = MARKED["sources"]["v1"]
        self.shop.source(
            sources={"v1": version | {"ref": [*version["ref"], {"name": "edit", "expr": str(self.serial)}]}}
        )

    @rule(is_script=st.booleans(), keeps_table=st.booleans())
    def rename_inner(self, is_script, keeps_table):
        if not keeps_table:
            self.inner = f"clean{self.serial}"
        self.read = self.inner
        self.write_inner(is_script)

    @rule(task=st.booleans(), column=st.booleans(), env=st.none() | environments, stage=st.none() | stages)
    def rename_daily(self, task, column, env, stage):
        """The header is left as it is until the next rename."""
        self.serial += 1
        self.renames = {}
        if task:
            (self.shop.root / f"sql/tasks/{self.daily}.sql").unlink()
            self.renames["renamed_from"] = self.daily
            self.daily = f"daily{self.serial}"
        if column:
            self.renames["renamed_columns"] = {self.n: f"n{self.serial}"}
            self.n = f"n{self.serial}"
        self.write_daily()
        if env:
            self.run_an_environment(env, None, None)
        if stage is not None:
            is_killed_before(stage, self.shop, "run")
        self.shop.run(self.daily, start=DAYS[3])

    @rule(env=environments, start=st.none() | days, stage=st.none() | stages)
    def run_an_environment(self, env, start, stage):
        """It leaves the target as it is. Whatever it builds, later runs of the target may take over."""
        target = "SELECT * FROM hh_partitions WHERE table_name NOT LIKE 'hh_env%'"
        before = self.shop.sql(target), self.shop.sql("SELECT * FROM hh_published")
        if stage is not None:
            is_killed_before(stage, self.shop, "--env", env, "run")
        Warehouse(self.shop.root, env=env).run(start=start)
        assert Warehouse(self.shop.root, env=env).run(start=start) == []
        assert (self.shop.sql(target), self.shop.sql("SELECT * FROM hh_published")) == before
        with self.open(env) as workspace:
            states = {each.table: each.state for each in status(workspace.project(), workspace.ledger).tables}
        if all(state in ("fresh", "frozen") for state in states.values()):
            right = self.delivered()
            assert {day: n for day, n in self.daily_sums(env).items() if day in right} == right

    @rule(env=environments)
    def drop_an_environment(self, env):
        with self.open() as workspace:
            workspace.drop_environment(env)

    @rule(name=st.sampled_from(list(PUBLISHED_AS)))
    def change_publish(self, name):
        self.published = name
        self.write_daily()

    @rule(through=st.sampled_from(DAYS[:3]), stage=st.none() | stages)
    def expire(self, through, stage):
        going = {day for day in self.delivered() if day <= through}
        with self.open() as workspace:
            copies = [name for name in workspace.ledger.table_names() if name.startswith("clean")]
        daily = self.daily_sums()
        inner = [self.sums(name) for name in copies]
        for day in going & daily.keys():
            # `daily` may yet follow an inner table that was built from later deliveries than it was.
            self.history[day] = {daily[day], *(each.get(day) for each in inner if day in each)}
        self.expired |= going
        kept = (utc_now().date() - date.fromisoformat(through)).days - 1
        self.shop.configure(retention={"events": f"{kept}d"})
        if stage is not None:
            is_killed_before(stage, self.shop, "expire")
        with self.open() as workspace:
            workspace.expire()

    @rule()
    def drop_orphans(self):
        with self.open() as workspace:
            workspace.expire(orphans=True)

    @rule(name=st.sampled_from(["daily", "pair", "appended"]), start=days, force=st.booleans())
    def run_some(self, name, start, force):
        self.shop.run(self.daily if name == "daily" else name, start=start, force=force)

    @rule(name=st.sampled_from(["daily", "pair"]), day=days)
    def run_on_schedule(self, name, day):
        # A schedule builds its day even if it is outside the data, so only a day within it is fired.
        known = self.delivered().keys() | self.expired
        if known and min(known) <= day <= max(known):
            with self.open() as workspace:
                assert workspace.repair(workspace.project()).errors == []
            result = fire(
                self.shop,
                self.daily if name == "daily" else name,
                f"2024-03-0{int(day[-1]) + 1}",
                now="2024-06-01",
            )
            assert result.own.errors + result.earlier.errors == []

    @rule(stage=stages)
    def kill_a_run(self, stage):
        """Promise 4. What is left half done stays so, for whatever comes next."""
        before = self.daily_sums()
        is_killed_before(stage, self.shop, "run")
        right = self.delivered()
        for day, value in self.daily_sums().items():
            if day not in self.expired:
                assert value in (before.get(day), right.get(day)), day

    @rule()
    def run_everything(self):
        """Promise 3."""
        self.shop.run()
        assert self.shop.run() == []
        right = self.delivered()
        known = right.keys() | self.expired
        daily = self.daily_sums()
        live = {
            day: right.get(day) for day in DAYS if min(known) <= day <= max(known) and day not in self.expired
        }
        assert {day: n for day, n in daily.items() if day not in self.expired} == live
        assert {edit for day, edit in self.stored(self.daily, "max(edit)").items() if day in live} <= {
            self.edit
        }
        assert dict(self.shop.rows("SELECT day, n FROM appended")) == daily
        pair = self.sums("pair")
        for day in live:
            yesterday = f"2024-03-0{int(day[-1]) - 1}"
            if yesterday in daily or yesterday not in self.expired:
                assert pair[day] == total([daily.get(yesterday), daily[day]]), day
        in_database = self.shop.sql(
            "SELECT name FROM sqlite_master WHERE name GLOB 'daily*' OR name = 'shown'"
        )
        published = self.daily if self.published == "own name" else self.published
        assert in_database == ([(published,)] if published else [])
        if published:
            assert dict(self.shop.sql(f"SELECT ds, {self.n} FROM {published}")) == daily

    @invariant()
    def every_record_is_accounted_for(self):
        """Promise 1."""
        assert self.sums("events") == self.delivered()
        with self.open() as workspace:
            [source] = [
                each
                for each in status(workspace.project(), workspace.ledger).tables
                if each.files is not None
            ]
        assert (
            source.records == source.rows + source.rejects + source.skipped + source.expired + source.erased
        )
        if not self.expired:
            assert source.records == sum(map(len, self.files.values()))

    @invariant()
    def history_is_kept(self):
        """Promise 7."""
        daily = self.daily_sums()
        for day, allowed in self.history.items():
            assert daily.get(day, "gone") in allowed, day


EXAMPLES = os.environ.get("HONEYHOUSE_TEST_EXAMPLES")
UseOfAWarehouse.TestCase.settings = settings(
    max_examples=int(EXAMPLES or 8),
    stateful_step_count=20,
    derandomize=not EXAMPLES,
    database=None,
    deadline=None,
    # To shrink a failure would take hours.
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
# The whole search is one test, and so is allowed more time than others.
TestUseOfAWarehouse = pytest.mark.slow(pytest.mark.timeout(0 if EXAMPLES else 1200)(UseOfAWarehouse.TestCase))
