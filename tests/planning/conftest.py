"""A snapshot that is made up, so that the planner's passes are tried with no ledger and no engine.

Periods are written as days of March 2024: 1 is the 1st, and 41 is 10 April.
"""

from dataclasses import replace
from datetime import datetime, timedelta

import pytest

from honeyhouse.periods import Grain, Period
from honeyhouse.planning.inputs import PartitionIndex, StepInput
from honeyhouse.planning.marks import marks_of
from honeyhouse.planning.plan import plan
from honeyhouse.planning.policy import explicit, history, own_periods
from honeyhouse.planning.request import RunRequest
from honeyhouse.planning.snapshot import Snapshot, last_end
from honeyhouse.project.loader import load_project
from honeyhouse.settings import read_settings
from honeyhouse.state.records import Marks, Partition, StepRecord, StoredTable

NOW = datetime(2024, 6, 1)
TASKS = {
    "daily": "SELECT sum(n) AS n FROM events WHERE ds = '{{ ds }}'",
    "pair": "SELECT sum(n) AS n FROM daily WHERE ds BETWEEN date_sub('{{ ds }}', 1) AND '{{ ds }}'",
}


class World:
    """A project with the source `events`, and what a ledger would say after some history."""

    def __init__(self, shop):
        self.shop = shop
        self.snapshot = Snapshot(loaded={"events": NOW})
        self.clock = NOW
        shop.source()
        self.edit(**TASKS)

    @staticmethod
    def day(number):
        return Period(datetime(2024, 2, 29) + timedelta(days=number), Grain.DAY)

    @staticmethod
    def numbers(periods):
        return sorted((period.start - datetime(2024, 2, 29)).days for period in periods)

    def edit(self, **tasks):
        for name, sql in tasks.items():
            self.shop.task(name, sql)
        self.project = load_project(self.shop.root, read_settings(self.shop.root))
        assert self.project.errors == []

    def load(self, *days):
        for number in days:
            self._commit("events", self.day(number), Marks())

    def unload(self, *days, table="events"):
        stored = self.snapshot.tables[table]
        going = set(map(self.day, days))
        left = {name: each for name, each in stored.partitions.items() if each.period not in going}
        self._put("tables", table, replace(stored, partitions=left))

    def expire(self, *days, table="events"):
        self.unload(*days, table=table)
        expired = dict.fromkeys(map(self.day, days), self.clock)
        self._put("tables", table, replace(self.snapshot.tables[table], expired=expired))
        self._put("expired", table, expired)

    def build(self, name, *days):
        task = self.project.tasks[name]
        for period in map(self.day, days):
            inputs = self.inputs(name, period)
            self._commit(name, period, marks_of(inputs, self.project))
            record = StepRecord(task.code, inputs.digests, built_at=self.clock, oldest_read=inputs.oldest)
            self._put("steps", name, {**self.snapshot.records(task), period: record})

    def inputs(self, name, period):
        indexes = {}
        for table in self.project.tables.values():
            stored = self.snapshot.tables.get(table.name)
            indexes[table.name] = PartitionIndex(
                table, stored, self.snapshot.loaded.get(table.name, last_end(stored))
            )
        return StepInput.of(self.project.tasks[name], period, indexes)

    def record(self, name, day, **changes):
        records = self.snapshot.steps[name]
        self._put("steps", name, {**records, self.day(day): replace(records[self.day(day)], **changes)})

    def explicit(self, *names, days=None, force=False):
        bounds = [self.day(days[0]), self.day(days[-1])] if days else []
        return explicit(self.project, RunRequest(names, *bounds, force=force), NOW)

    def scheduled(self, name, day):
        return own_periods(self.project, self.project.tasks[name], [self.day(day)], self.day(day).end, False)

    def repair(self):
        return history(self.project, list(self.project.nodes.values()), NOW, only_tried=True)

    def plan(self, policy=None):
        return plan(self.project, self.snapshot, policy or self.explicit())

    def steps(self, policy=None):
        """The plan's steps, as "daily 1: missing"."""
        return [f"{self.label(step)}: {step.reason}" for step in self.plan(policy).steps]

    def label(self, step):
        return f"{step.node.name} {self.numbers([step.period])[0]}"

    def _commit(self, name, period, marks):
        self.clock += timedelta(seconds=1)
        table = self.project.tables[name]
        stored = self.snapshot.tables.get(name) or StoredTable(table, name, {}, 1, 0, {})
        version = stored.revision + 1
        new = Partition(
            table.partition_of(period),
            period,
            period,
            version,
            1,
            1,
            marks.partial,
            self.clock,
            marks.no_input,
        )
        partitions = dict(sorted({**stored.partitions, new.name: new}.items()))
        types = {column.name: str(column.type) for column in table.columns}
        self._put("tables", name, replace(stored, partitions=partitions, revision=version, known_types=types))

    def _put(self, field, key, value):
        self.snapshot = replace(self.snapshot, **{field: {**getattr(self.snapshot, field), key: value}})


@pytest.fixture
def world(shop):
    """Nothing is loaded."""
    return World(shop)


@pytest.fixture
def built(world):
    """Days 1 to 3 are loaded, and both tasks are up to date."""
    world.load(1, 2, 3)
    world.build("daily", 1, 2, 3)
    world.build("pair", 1, 2, 3)
    return world
