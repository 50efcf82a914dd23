"""A record with its shape and none of its content, for a file that goes into git.

    192.0.2.7 ann@example.com [13/Mar/2024:17:40:00 +0100] "GET /a?user=ann"
    111.1.1.1 xxx@xxxxxxx.xxx [01/Jan/2001:01:01:01 +0100] "GET /x?user=xxx"

What stays is what a parser goes by: punctuation, the keys that the descriptor names, and a few fixed words.
"""

from __future__ import annotations

import json
import re
from collections.abc import Collection

from honeyhouse.infer import dates
from honeyhouse.infer.guesses import DetectedFormat
from honeyhouse.infer.stamped import LEVEL

_FIXED = (
    rf"{LEVEL}|(?i:true|false|null|nan|none|nil|empty)|NA|NaT|N/A|LOG|[TFVDIWE]"
    r"|GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|https?(?=://)|HTTP/[\d.]+"
)
_PIECE = re.compile(
    r'(?P<escape>\\[\\"/bfnrtN]|%[23][A-Fa-f]|%[57][B-Db-d]|%2\d)'
    r"|(?P<code>\\u[0-9A-Fa-f]{4}|%[0-9A-Fa-f]{2})"
    r'|(?P<key>(?<=")[^"\\]{1,100}(?=\\?"+\s*:)|[\w.@-]{1,100}(?==))'
    rf"|(?P<fixed>(?:{_FIXED})(?!\w))"
    r"|(?P<exponent>\d+[eE][+-]?\d{1,3}(?!\w))"
    r"|\w+"
)
# A count of five digits may be one of Excel's dates, and this one is in 2021.
_FIVE_DIGITS = "44444"


def masked_sample(found: DetectedFormat) -> str:
    """A format's sample record."""
    named = json.dumps([each.entry for each in found.fields], ensure_ascii=False)
    return masked(found.sample or "", set(re.findall(r"\w+", named)), found.words)


def masked(text: str, key_words: Collection[str] = (), words: Collection[str] = ()) -> str:
    """The text with x for its letters, 1 for its digits, and one fixed day for its dates.

    A key stays if it is made of `key_words`. The `words` stay wherever they are.
    """

    def replacement(piece: re.Match[str]) -> str:
        is_known = piece["key"] and all(word in key_words for word in re.findall(r"\w+", piece[0]))
        if piece["escape"] or piece["fixed"] or is_known or piece[0] in words:
            return piece[0]
        if piece["code"]:
            return "x"
        if piece["exponent"]:
            return re.sub(r"\d+", "1", piece[0])
        if len(piece[0]) == len(_FIVE_DIGITS) and piece[0].isdecimal():
            return _FIVE_DIGITS
        return "".join(map(_masked_character, piece[0]))

    parts = []
    position = 0
    for time in dates.dates_in(text):
        parts += [_PIECE.sub(replacement, text[position : time.start]), time.example]
        position = time.start + len(time.text)
    return "".join([*parts, _PIECE.sub(replacement, text[position:])])


def _masked_character(character: str) -> str:
    if character.isdigit():
        return "1"
    if character.isalnum():
        return "X" if character.isupper() else "x"
    return character
