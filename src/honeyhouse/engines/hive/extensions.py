"""The functions of `hiveql.functions.extensions`, in SQL that means the same on Hive and on Spark."""

from __future__ import annotations

from honeyhouse.engines.hive.sqltext import HiveCall, Rewrite, replaced
from honeyhouse.hiveql.functions.extensions import ESCAPED_CHARACTER

_HEX_DIGIT = "(3[0-9]|[46][1-6])"


def unescaped_hex(value: str) -> str:
    """A text's bytes in hexadecimal, with its percent escapes decoded: %41 is 25 34 31, and becomes 41.

    Java's URLDecoder is no choice: `reflect` fails a whole job on `100%`, and a secured Hive blocks it.
    """
    return replaced(
        f"hex({value})",
        ("..", ",$0"),
        (f",25,{_HEX_DIGIT},{_HEX_DIGIT}", "<$1<$2"),
        *((f"<[46]{n}", letter) for n, letter in enumerate("ABCDEF", 1)),
        ("<3|,", ""),
    )


def _url_decode(call: HiveCall) -> str:
    """Each % that begins no character is itself escaped first, so that it comes out as it went in."""
    value = call.args[0]
    well_formed = replaced(value, (rf"\G((?:[^%]++|{ESCAPED_CHARACTER})*+)%", "$1%25"))
    decoded = f"CAST(unhex({unescaped_hex(well_formed)}) AS string)"
    return f"CASE WHEN instr({value}, '%') = 0 THEN {value} ELSE {decoded} END"


REWRITES: dict[str, Rewrite] = {
    "url_decode": _url_decode,
}
