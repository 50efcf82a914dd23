"""Functions whose names are not reserved: a project's own macro or function of that name wins.

Every new function goes here, since some project may already have defined it for itself.
"""

from honeyhouse.hiveql.signatures import define

EXTENSIONS = define(
    {
        "url_decode": "string -> string",
    }
)

_DIGIT = "[0-9A-F]"
_TAIL = f"%[89AB]{_DIGIT}"
# What url_decode decodes: the percent escapes of one well-formed UTF-8 character (RFC 3629, section 4).
# Java and RE2 read this pattern alike.
ESCAPED_CHARACTER = (
    f"(?i:%[0-7]{_DIGIT}"
    f"|%(?:C[2-9A-F]|D{_DIGIT}){_TAIL}"
    f"|%(?:E0%[AB]{_DIGIT}|ED%[89]{_DIGIT}|E[1-9A-CEF]{_TAIL}){_TAIL}"
    f"|%(?:F0%[9AB]{_DIGIT}|F[1-3]{_TAIL}|F4%8{_DIGIT}){_TAIL}{_TAIL})"
)
