"""Functions on text, where DuckDB's count bytes or know fewer letters."""

from __future__ import annotations

import re
import unicodedata

_SOUNDS = dict(zip("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "01230120022455012623010202", strict=True))
_MASKED = ("Lu", "Ll", "Nd")


def _units(text: str) -> bytes:
    """Java's strings are UTF-16, in which an emoji is two characters."""
    return text.encode("utf-16-be")


def py_upper(text: str) -> str:
    """Upper case by Unicode's full rules, in which ß becomes SS."""
    return text.upper()


def py_lower(text: str) -> str:
    """Lower case by Unicode's full rules, in which a word's last sigma differs."""
    return text.lower()


def py_initcap(text: str) -> str:
    """Each word with a capital first. Only white space ends a word."""

    def capital(match: re.Match[str]) -> str:
        return title if len(title := match[0].title()) == 1 else match[0]

    return re.sub(r"(?<![^\t\n\f\r ]).", capital, text.lower())


def py_pad(side: str, text: str, length: int, pad: str) -> str | None:
    """lpad or rpad, to a length in UTF-16 units. Half an emoji becomes a question mark."""
    if not pad or length < 0:
        return None
    body = _units(text)[: 2 * length]
    filler = _units(pad) * length
    filler = filler[: 2 * length - len(body)]
    whole = filler + body if side == "lpad" else body + filler
    return whole.decode("utf-16-be", "surrogatepass").encode(errors="replace").decode()


def py_levenshtein(left: str, right: str) -> int:
    """The edit distance in UTF-16 units. DuckDB's own counts bytes."""
    one, other = (memoryview(_units(each)).cast("H") for each in (left, right))
    row = list(range(len(other) + 1))
    for n, unit in enumerate(one, 1):
        above = row
        row = [n]
        for at, each in enumerate(other):
            row.append(min(row[-1] + 1, above[at + 1] + 1, above[at] + (unit != each)))
    return row[-1]


def py_substring_index(text: str, delimiter: str, count: int) -> str:
    """The text before the `count`th delimiter or, if `count` is negative, after that from the right."""
    if not (delimiter and count):
        return ""
    starts = [match.start() for match in re.finditer(f"(?={re.escape(delimiter)})", text)]
    if abs(count) > len(starts):
        return text
    # From the right, Hive drops only the first character of the delimiter.
    return text[: starts[count - 1]] if count > 0 else text[starts[count] + 1 :]


def py_locate(needle: str, text: str, start: int) -> int:
    """Where `needle` first comes at or after `start`, counted from 1; 0 if nowhere."""
    if start < 1 or len(text.encode()) - start + 1 < len(needle.encode()):
        return 0
    skipped = len(_units(text)[: 2 * start - 2].decode("utf-16-be", "surrogatepass"))
    return text.find(needle, skipped) + 1 if needle else 1


def py_soundex(text: str) -> str | None:
    """The American Soundex code, or NULL if it would need a letter beyond A to Z."""
    letters = "".join(filter(str.isalpha, text)).upper()
    code = letters[:1]
    last = None
    for at, letter in enumerate(letters):
        if len(code) == 4:
            break
        if letter not in _SOUNDS:
            return None
        if at and letter in "HW":
            continue
        if at and _SOUNDS[letter] not in ("0", last):
            code += _SOUNDS[letter]
        last = _SOUNDS[letter]
    return code and code.ljust(4, "0")


def py_mask(name: str, text: str, count: int, masks: list[str]) -> str:
    """Hive's mask and its variants, which `name` tells apart.

    `masks` are what upper-case letters, lower-case letters and digits become.
    """
    instead = {kind: mask[:1] or usual for kind, mask, usual in zip(_MASKED, masks, "Xxn", strict=True)}
    count = max(count, 0)
    size = len(_units(text)) // 2
    hidden = {
        "mask_first_n": range(count),
        "mask_last_n": range(size - count, size),
        "mask_show_first_n": range(count, size),
        "mask_show_last_n": range(size - count),
    }.get(name, range(size))
    out = []
    at = 0
    for character in text:
        wide = character > "\uffff"
        out.append(
            instead.get(unicodedata.category(character), character)
            if at in hidden and not wide
            else character
        )
        at += 2 if wide else 1
    return "".join(out)


def py_replace(text: str, old: str, new: str) -> str:
    """For an empty `old`, which Java finds before and after every character."""
    return text.replace(old, new)
