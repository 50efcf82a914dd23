"""Each pass of the planner, from a table of cases."""

from dataclasses import replace
from datetime import timedelta

import pytest

from honeyhouse import UsageError
from honeyhouse.planning.drops import find_drops
from honeyhouse.planning.frozen import Gone
from honeyhouse.planning.marks import marks_of
from honeyhouse.planning.plan import index_tables
from honeyhouse.planning.ranges import choose_periods, find_ranges
from honeyhouse.state.records import Intent, Marks

EDITED = "SELECT sum(n) + 1 AS n FROM events WHERE ds = '{{ ds }}'"
CLEAN = "SELECT n FROM events WHERE ds = '{{ ds }}'"
FROM_CLEAN = "SELECT sum(n) AS n FROM clean WHERE ds = '{{ ds }}'"
TWO_DAYS = "SELECT sum(n) AS n FROM events WHERE ds BETWEEN date_sub('{{ ds }}', 1) AND '{{ ds }}'"
YESTERDAY = "SELECT sum(n) AS n FROM events WHERE ds = date_sub('{{ ds }}', 1)"
RUNNING = """SELECT sum(n) AS n FROM (SELECT n FROM events WHERE ds = '{{ ds }}'
    UNION ALL SELECT n FROM daily WHERE ds = date_sub('{{ ds }}', 1)) u"""


@pytest.mark.parametrize(
    ("loaded", "sql", "asked", "natural", "kept"),
    [
        pytest.param([1, 2, 5], EDITED, None, [1, 2, 3, 4, 5], [1, 2, 3, 4, 5], id="a short gap is filled"),
        pytest.param([1, 41], EDITED, None, [1, 41], [1, 41], id="a long one is not"),
        pytest.param([1, 41], RUNNING, None, [*range(1, 42)], [*range(1, 42)], id="but a total is carried"),
        pytest.param([1], EDITED, [7, 8], [1], [1, 7, 8], id="what is asked for is kept"),
        pytest.param([1, 2], f"/* task\nstart: 2024-03-02\n*/ {EDITED}", None, [2], [2], id="start"),
    ],
)
def test_ranges(world, loaded, sql, asked, natural, kept):
    world.edit(daily=sql)
    world.load(*loaded)
    policy = world.explicit(days=asked)
    found = find_ranges(world.project, world.snapshot, policy)[world.project.tasks["daily"]]
    assert (world.numbers(found.natural), world.numbers(found.kept)) == (natural, kept)


def test_a_period_that_has_not_begun_needs_force(world):
    with pytest.raises(UsageError, match="2024-06-02 has not begun"):
        world.explicit(days=[92, 94])
    assert world.explicit(days=[92, 94], force=True).request.includes(world.day(94))


@pytest.mark.parametrize(
    ("policy", "daily", "pair"),
    [
        pytest.param(lambda w: w.explicit(), [1, 2, 3, 4], [1, 2, 3, 4], id="everything"),
        pytest.param(lambda w: w.explicit("pair", days=[3]), [2, 3], [3], id="a day and what it reads"),
        pytest.param(lambda w: w.scheduled("pair", 4), [3, 4], [4], id="a schedule's own day"),
        pytest.param(lambda w: w.repair(), [1, 2, 3], [1, 2, 3], id="repair takes only what was tried"),
    ],
)
def test_choosing(built, policy, daily, pair):
    built.load(4)
    policy = policy(built)
    ranges = find_ranges(built.project, built.snapshot, policy)
    indexes = index_tables(built.snapshot, policy, ranges)
    chosen = choose_periods(built.project, built.snapshot, policy, ranges, indexes)
    assert [built.numbers(periods) for periods in chosen.values()] == [daily, pair]


@pytest.mark.parametrize(
    ("edits", "task", "frozen", "unbuildable"),
    [
        pytest.param({}, "daily", [1], [], id="what read the expired day"),
        pytest.param({}, "pair", [], [], id="but not what reads the frozen table"),
        pytest.param(
            {"daily": "SELECT '{{ ds }}' AS x, 1 AS n"}, "daily", [1], [], id="whatever it says now"
        ),
        pytest.param({"daily": TWO_DAYS}, "daily", [1, 2], [], id="a window that has grown into it"),
        pytest.param({"clean": CLEAN}, "clean", [], [1], id="a new task"),
        pytest.param({"clean": CLEAN, "pair": FROM_CLEAN}, "pair", [1], [], id="what is pointed at one"),
        pytest.param({"clean": CLEAN, "late": FROM_CLEAN}, "late", [], [1], id="a new task behind a new one"),
    ],
)
@pytest.mark.parametrize("skew", [-1, 0, 1])
def test_freezing_whatever_the_clocks(built, edits, task, frozen, unbuildable, skew):
    built.clock += timedelta(hours=skew)
    built.expire(1)
    built.edit(**edits)
    gone = Gone(built.snapshot.expired, built.project.nodes.values(), built.snapshot.records)
    node = built.project.tasks[task]
    steps = {day: (node, built.day(day), built.snapshot.record(node, built.day(day))) for day in (1, 2, 3)}
    assert [day for day in steps if gone.is_frozen(*steps[day])] == frozen
    assert [day for day in steps if gone.is_unbuildable(*steps[day])] == unbuildable


@pytest.mark.parametrize(
    ("change", "policy", "dropped"),
    [
        pytest.param(lambda w: w.unload(3), lambda w: w.explicit(), [3], id="unloaded"),
        pytest.param(lambda w: w.unload(2), lambda w: w.explicit(), [], id="a gap stays"),
        pytest.param(lambda w: w.expire(1), lambda w: w.explicit(), [], id="expired"),
        pytest.param(lambda w: w.unload(3), lambda w: w.explicit(days=[1]), [], id="outside the request"),
        pytest.param(lambda w: w.unload(3), lambda w: w.scheduled("pair", 2), [], id="a schedule's own day"),
        pytest.param(lambda w: w.unload(3), lambda w: w.repair(), [3], id="repair"),
    ],
)
def test_drops(built, change, policy, dropped):
    change(built)
    policy = policy(built)
    ranges = find_ranges(built.project, built.snapshot, policy)
    gone = Gone(built.snapshot.expired, policy.nodes, built.snapshot.records)
    drops = find_drops(built.snapshot, policy, ranges, gone, index_tables(built.snapshot, policy, ranges))
    assert [built.numbers(periods) for periods in drops.values()] == [dropped, dropped]


def lose(world):
    world.snapshot = replace(world.snapshot, lost={"pair": frozenset(["ds=2024-03-02"])})


def edit_after_expiry(world):
    world.expire(1, 2)
    world.edit(daily=EDITED)


@pytest.mark.parametrize(
    ("change", "policy", "steps"),
    [
        pytest.param(lambda w: None, lambda w: w.explicit(), [], id="nothing"),
        pytest.param(
            lambda w: w.load(4),
            lambda w: w.explicit(),
            ["daily 4: missing", "pair 4: missing"],
            id="a new day",
        ),
        pytest.param(
            lambda w: w.load(1),
            lambda w: w.explicit(),
            ["daily 1: input changed", "pair 1: input changed", "pair 2: input changed"],
            id="late data",
        ),
        pytest.param(
            lambda w: w.edit(daily=EDITED),
            lambda w: w.explicit(days=[3]),
            ["daily 3: code changed", "pair 3: input changed"],
            id="new code restates only the range",
        ),
        pytest.param(
            lambda w: w.edit(daily=EDITED), lambda w: w.repair(), [], id="and never a schedule's history"
        ),
        pytest.param(
            edit_after_expiry,
            lambda w: w.explicit(),
            ["daily 3: code changed", "pair 3: input changed"],
            id="nor what is frozen",
        ),
        pytest.param(
            lambda w: None, lambda w: w.explicit("pair", days=[2], force=True), ["pair 2: forced"], id="force"
        ),
        pytest.param(
            lambda w: w.record("pair", 1, intent=Intent("", {})),
            lambda w: w.repair(),
            ["pair 1: unfinished"],
            id="a crash",
        ),
        pytest.param(lose, lambda w: w.repair(), ["pair 2: file lost"], id="a lost file"),
        pytest.param(
            lambda w: w.record("pair", 1, is_publishing=True),
            lambda w: w.explicit(),
            ["pair 1: touch up"],
            id="a publish cut short",
        ),
    ],
)
def test_staleness(built, change, policy, steps):
    change(built)
    assert built.steps(policy(built)) == steps


@pytest.mark.parametrize(
    ("sql", "day", "marks"),
    [
        pytest.param(EDITED, 1, Marks(), id="a whole day"),
        pytest.param(EDITED, 2, Marks(no_input=True), id="a gap"),
        pytest.param(EDITED, 3, Marks(partial=True), id="a day that is still coming"),
        pytest.param(TWO_DAYS, 2, Marks(no_input=True), id="a window is judged by its own day"),
        pytest.param(YESTERDAY, 2, Marks(), id="unless it does not read that"),
        pytest.param(YESTERDAY, 3, Marks(no_input=True), id="and then by what it reads"),
    ],
)
def test_marks(world, sql, day, marks):
    world.edit(daily=sql)
    world.load(1, 3)
    world.snapshot = replace(world.snapshot, loaded={"events": world.day(3).start + timedelta(hours=9)})
    assert marks_of(world.inputs("daily", world.day(day)), world.project) == marks


def test_a_plan_has_its_edges(built):
    built.load(1, 2)
    plan = built.plan()
    assert {built.label(step): list(map(built.label, plan.needs(step))) for step in plan.steps} == {
        "daily 1": [],
        "daily 2": [],
        "pair 1": ["daily 1"],
        "pair 2": ["daily 1", "daily 2"],
        "pair 3": ["daily 2"],
    }
