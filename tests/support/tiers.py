"""A pytest plugin that sorts the tests into two tiers.

The quick tier, `make test`, needs only Python. A test is in the slow tier if it calls `program` or `shared`,
be it directly, through helpers or through its fixtures, or if it is marked `slow` for the time that it takes.
"""

import functools
import inspect
import os
import sys
from pathlib import Path

import pytest

from tests import support

CLUSTER = support.ROOT / "tests/cluster"
_SLOW_HELPERS = {support.program, support.shared}


def slow(helper):
    """Put every test that uses this function, class or fixture in the slow tier."""
    _SLOW_HELPERS.add(helper)
    return helper


def pytest_itemcollected(item):
    if CLUSTER in item.path.parents:
        # One worker starts the cluster and runs all of its tests, while the others run the rest.
        item.add_marker(pytest.mark.xdist_group("cluster"))
        item.add_marker(pytest.mark.timeout(1800))
        item.add_marker(pytest.mark.slow)
    elif any(_reaches_slow_helper(function) for function in _functions_of(item)):
        item.add_marker(pytest.mark.slow)


def _functions_of(item):
    """A test's own function, and those of its fixtures."""
    fixtures = dict(item._fixtureinfo.name2fixturedefs)
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    if any(isinstance(value, str) and value == "sqlite" for value in parameters):
        # Of a test that runs on each kind of database, this is the case that starts no server.
        fixtures.pop("database_server", None)
    yield item.function
    for definitions in fixtures.values():
        for definition in definitions:
            yield definition.func


@functools.cache
def _reaches_slow_helper(start):
    seen = set()
    waiting = [start]
    while waiting:
        helper = waiting.pop()
        if helper in _SLOW_HELPERS:
            return True
        if helper not in seen:
            seen.add(helper)
            waiting.extend(filter(_is_test_code, _named_by(helper)))
    return False


def _named_by(helper):
    """The methods and bases of a class, or the global values that a function's code names."""
    if inspect.isclass(helper):
        return [*vars(helper).values(), *helper.__bases__]
    function = inspect.unwrap(helper)
    names = _names_in(function.__code__)
    values = [function.__globals__.get(name) for name in names]
    # As in `mysql.Server`, where both words are among the names.
    for module in list(filter(inspect.ismodule, values)):
        values.extend(vars(module).get(name) for name in names)
    return values


def _names_in(code):
    names = set(code.co_names)
    for inner in filter(inspect.iscode, code.co_consts):
        names |= _names_in(inner)
    return names


def _is_test_code(value):
    return (inspect.isfunction(value) or inspect.isclass(value)) and value.__module__.startswith("tests.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Hide the system's programs from a quick test, so that one which needs any fails on every machine."""
    with pytest.MonkeyPatch.context() as patch:
        if not item.get_closest_marker("slow"):
            patch.setenv("PATH", str(Path(sys.executable).parent))
            patch.setattr(support, "in_quick_tier", True)
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """A skip is a failure in the quick tier, and wherever everything is installed, as in CI."""
    report = yield
    if report.skipped and (support.in_quick_tier or os.environ.get("HONEYHOUSE_TEST_NO_SKIPS")):
        report.outcome = "failed"
    return report
