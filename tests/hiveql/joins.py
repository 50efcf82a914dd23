"""Seeded chains of three to five joins, whose sources can be written as views, CTEs or subqueries."""

import random
import re
from dataclasses import dataclass

from honeyhouse.hiveql import plain, template
from honeyhouse.scripts.library import Library
from honeyhouse.scripts.program import bind_program
from honeyhouse.scripts.statements import read_statements
from tests.hiveql.embedded import as_json

MACROS = [
    "CREATE TEMPORARY MACRO slot_of(x INT) pmod(x, 4)",
    "CREATE TEMPORARY MACRO next_slot(x INT) slot_of(x + 1)",
]
# Each source has an int key `k`, with NULLs and repeats, and an int `v`. {0} and {1} are earlier sources.
_PLAIN = [
    "SELECT n AS k, id AS v FROM edges WHERE id BETWEEN {low} AND {low} + 5",
    "SELECT slot_of(n) AS k, id AS v FROM edges WHERE id % 6 = {low}",
    "SELECT next_slot(y + {low}) AS k, max(id) AS v FROM edges WHERE id < 9 GROUP BY next_slot(y + {low})",
    "SELECT item AS k, id AS v FROM edges LATERAL VIEW OUTER explode(arr) e AS item WHERE id IN ({low}, {low} + 1)",
]
_NESTED = [
    "SELECT k + 1 AS k, v FROM {0} s WHERE v <> {low}",
    "SELECT k, v FROM {0} s UNION ALL SELECT slot_of(v) AS k, k AS v FROM {1} r WHERE k > 1",
    "SELECT coalesce(r.k, q.k) AS k, s.v FROM edges e JOIN {0} s ON s.v = e.id FULL JOIN {1} r ON r.k = e.n LEFT JOIN {0} q ON q.v = r.v",
]
KINDS = ["JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN", "LEFT SEMI JOIN", "CROSS JOIN"]
ANTI = "LEFT ANTI JOIN"


@dataclass
class Chain:
    """`sources` are queries by name. They and `query` name a source as @name."""

    sources: dict
    query: str

    def with_views(self, padding=0):
        """Statements. `padding` moves each view's query along its text."""
        views = [f"CREATE VIEW {name} AS {' ' * padding}{sql}" for name, sql in self.sources.items()]
        return [each.replace("@", "") for each in (*views, self.query)]

    def with_ctes(self):
        ctes = ", ".join(f"{name} AS ({sql})" for name, sql in self.sources.items())
        return [f"WITH {ctes} {self.query}".replace("@", "")]

    def with_subqueries(self):
        return [self._written_out(self.query)]

    def _written_out(self, sql):
        return re.sub(r"@(\w+)", lambda name: f"({self._written_out(self.sources[name[1]])})", sql)


def chains(seed, count, *, for_hive=False):
    """Hive has no anti join, and takes a lateral view only within a source, not between joins."""
    chance = random.Random(seed)
    return [_chain(chance, number, for_hive) for number in range(count)]


def _chain(chance, number, for_hive):
    sources = {}
    for at, forms in enumerate([_PLAIN, _PLAIN, _NESTED, _PLAIN + _NESTED]):
        earlier = [f"@{name}" for name in chance.sample(list(sources), min(at, 2))]
        name = f"s{number}_{at}{'_long' * chance.randrange(6)}"
        sources[name] = chance.choice(forms).format(*earlier, low=chance.randrange(6))
    outputs = ["t0.k", "t0.v"]

    def source(at, may_explode):
        written = chance.choice([*(f"@{name}" for name in sources), f"({_PLAIN[0].format(low=at)})"])
        if for_hive or not may_explode or chance.random() > 0.25:
            return f"{written} t{at}", f"t{at}.k"
        items = f"array(t{at}.k, slot_of(t{at}.v))"
        outer = chance.choice(["", "OUTER "])
        return f"{written} t{at} LATERAL VIEW {outer}explode({items}) x{at} AS item", f"x{at}.item"

    clause, first_key = source(0, may_explode=True)
    keys = [first_key]
    # Each kind is the last join of some chain.
    allowed = KINDS if for_hive else [ANTI, *KINDS]
    kinds = [*chance.choices(allowed[:-1], k=chance.randint(2, 4)), allowed[number % len(allowed)]]
    for at, kind in enumerate(kinds, 1):
        only_filters = kind in ("LEFT SEMI JOIN", ANTI)
        right, key = source(at, may_explode=not only_filters)
        clause += f" {kind} {right}"
        if kind != "CROSS JOIN":
            clause += f" ON {key} = {chance.choice(keys)}{chance.choice(['', '', f' AND t{at}.v > 2'])}"
        if not only_filters:
            keys.append(key)
            outputs += [key, f"t{at}.v"]
    items = ", ".join(f"{value} AS c{n}" for n, value in enumerate(outputs))
    return Chain(sources, f"SELECT {items} FROM {clause}")


def bound(statements, tables):
    """The last statement's query, bound as a script's is."""
    rendered = template.plain(";\n".join([*MACROS, *statements]))
    parsed, _ = read_statements(rendered, {})
    return bind_program(parsed, Library(dict(tables)), rendered.slots).answer


def rows(engine, statements, tables):
    """The rows of the last statement, in a fixed order."""
    found = plain.rows(engine.query(bound(statements, tables)))
    return sorted((as_json(list(row)) for row in found), key=repr)
