"""What to say of a function that is not supported."""

from __future__ import annotations

from collections.abc import Iterable
from fnmatch import fnmatch

from honeyhouse.errors import SqlError, suggest

# Hive's own functions that are refused, and what to do.
REFUSED = {
    "reflect reflect2 java_method": "It calls Java. Write a Python function in macros/.",
    "xpath*": "Read XML with regexp_extract, or with a Python function in macros/.",
    "ds_* approx_distinct compute_* bloom_filter": (
        "Sketches differ between engines. Use count(DISTINCT ...)."
    ),
    "histogram_numeric": "Its bins depend on the order of the rows. Group by width_bucket.",
    "ngrams context_ngrams sentences": "It depends on Java's word breaking. Use split and explode.",
    "aes_encrypt aes_decrypt murmur_hash": "Write a Python function in macros/.",
    "create_union extract_union": "Union types are not supported. Use a struct.",
    "st_*": "Geometry is not supported.",
    "in_file": "It reads a server's file. Load the file as a table, and use IN.",
    "current_user logged_in_user current_database current_groups version surrogate_key": (
        "Its value depends on the server. Use a variable."
    ),
}

# Other dialects' functions, and Hive's way to say the same.
_FOREIGN = {
    "ifnull": "nvl(a, b)",
    "nvl2": "if(a IS NOT NULL, b, c)",
    "iif": "if(condition, a, b)",
    "now getdate sysdate": "current_timestamp",
    "curdate today": "current_date",
    "len": "length(s)",
    "left": "substr(s, 1, n)",
    "right": "substr(s, -n)",
    "split_part": "split(s, pattern)[n]",
    "group_concat string_agg listagg": "concat_ws(',', collect_list(x))",
    "array_agg": "collect_list(x)",
    "unnest": "LATERAL VIEW explode(items)",
    "median": "percentile(x, 0.5)",
    "count_if countif": "count(if(condition, 1, NULL))",
    "approx_count_distinct": "count(DISTINCT x)",
    "date_trunc": "trunc(day, 'MM')",
    "dateadd": "date_add(day, n)",
    "to_char strftime": "date_format(time, pattern)",
    "to_timestamp str_to_date": "from_unixtime(unix_timestamp(text, pattern))",
    "json_extract json_value": "get_json_object(json, path)",
    "regexp_like": "text RLIKE pattern",
    "cardinality array_length": "size(items)",
}


def is_refused(name: str) -> bool:
    """Whether a function is one of Hive's that is refused, or is known as another database's."""
    return any(fnmatch(name, pattern) for names in (*REFUSED, *_FOREIGN) for pattern in names.split())


def unsupported(name: str, known: Iterable[str]) -> SqlError:
    """The error for a function that is not known, with Hive's way to say it or the nearest name."""
    foreign = {names: f"In Hive, write {form}." for names, form in _FOREIGN.items()}
    advice = (
        remedy
        for names, remedy in (REFUSED | foreign).items()
        if any(fnmatch(name, pattern) for pattern in names.split())
    )
    remedy = next(advice, None) or suggest(name, known) or "Define it in macros/."
    return SqlError(f'the function "{name}" is not supported', remedy=remedy)
