"""The types of aggregates and window functions."""

from __future__ import annotations

from collections.abc import Sequence

from honeyhouse.errors import SqlError
from honeyhouse.hiveql import tree, types
from honeyhouse.hiveql.signatures import Function, Typed, cast, computed_type, define, takes
from honeyhouse.hiveql.tree import Expr, Literal
from honeyhouse.hiveql.types import BIGINT, DOUBLE, MAX_PRECISION, Type


def _sum_type(args: Sequence[Expr]) -> Type:
    given = args[0].type
    if given.name == "decimal":
        return types.decimal(min(given.precision + 10, MAX_PRECISION), given.scale)
    return BIGINT if given.is_integer else DOUBLE


def _average_type(args: Sequence[Expr]) -> Type:
    given = args[0].type
    if given.name != "decimal":
        return DOUBLE
    whole = given.precision - given.scale
    scale = min(given.scale + 4, MAX_PRECISION - whole)
    return types.decimal(whole + scale, scale)


def _percentile(value: str, more: str = "") -> Function:
    """A function of a value and a fraction, or an array of fractions."""
    forms = f"{value}, double!{more} -> double | {value}, array!{more} -> array<double>"

    def resolve(args: Sequence[Expr]) -> Typed:
        (first, fractions, *rest), result = takes(forms)(args)
        for each in tree.walk(fractions):
            if isinstance(each, Literal) and each.type.is_numeric and not 0 <= float(each.value or 0) <= 1:
                raise SqlError(f"a percentile is from 0 to 1, not {each.value}")
        if isinstance(fractions, tree.Call) and fractions.name == "array":
            fractions = tree.Call("array", tuple(cast(each, DOUBLE) for each in fractions.args), result)
        return [first, cast(fractions, result), *rest], result

    return Function(forms, resolve)


def _offset(args: Sequence[Expr]) -> Typed:
    fitted, result = takes("any, int!?, any? -> $1")(args)
    return [*fitted[:2], *(cast(default, result) for default in fitted[2:])], result


AGGREGATES = define(
    {
        "count": "any* -> bigint",
        "sum": computed_type("number -> bigint, decimal or double", _sum_type),
        "avg": computed_type("number -> decimal or double", _average_type),
        "min max": "any -> $1",
        "collect_list collect_set": computed_type(
            "any -> array", lambda args: types.array(types.storable(args[0].type))
        ),
        "var_pop var_samp stddev_pop stddev_samp": "double -> double",
        "covar_pop covar_samp corr": "double, double -> double",
        "regr_slope regr_intercept regr_r2 regr_sxx regr_syy regr_sxy": "double, double -> double",
        "regr_avgx": computed_type(
            "number, number -> decimal or double", lambda args: _average_type(args[1:])
        ),
        "regr_avgy": computed_type("number, number -> decimal or double", _average_type),
        "regr_count": "double, double -> bigint",
        "percentile": _percentile("bigint"),
        "percentile_approx": _percentile("double", ", int!?"),
        "percentile_cont percentile_disc": _percentile("double"),
        "grouping": "any* -> bigint",
    },
    "aggregate",
)

WINDOWS = define(
    {
        "row_number rank dense_rank": "-> int",
        "percent_rank cume_dist": "-> double",
        "ntile": "int! -> int",
        "lag lead": Function("any, int!?, any? -> $1", _offset),
        "first_value last_value": "any, boolean!? -> $1",
    },
    "window",
)
