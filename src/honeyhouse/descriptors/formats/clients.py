"""The start of a line in the common log format, where more than the client's address may stand.

    192.0.2.1 - ann [                          the usual start
    shop.example.com:443 192.0.2.1 - ann [     Apache's vhost_combined
    unknown, 192.0.2.1, 10.0.0.1 - ann [       X-Forwarded-For in place of the address

The client is 192.0.2.1 in each. Any other start is rejected, lest a wrong word be taken for the client.
Both Java and RE2 read these patterns, so they have no lookaround.
"""

from __future__ import annotations

from honeyhouse.hiveql.quoting import text

# The log_formats that have this start.
FORMAT_START = r"\$remote_addr (?:-|\$(?:remote_)?(?:ident|logname)\w*) \$remote_user \["

# IPv6, or else IPv4, a resolved name or a masked address. Either may have a port.
_CLIENT = r"(?:\[?[0-9A-Fa-fxX*]*:[0-9A-Fa-fxX*]*:[0-9A-Fa-fxX*:.]*(?:%\w+)?(?:\]:\d+|\])?|[^ ,:]+(?::\d*)?)"
# Its group is the first entry that names someone.
CLIENTS = rf"(?:(?:(?i:unknown)|-) ?, ?)*({_CLIENT})(?: ?, ?{_CLIENT})*"
# With no port, a bare word could be anything, and an address could be the client's own.
VIRTUAL_HOST = r"(?:(?:[\w.*-]+|\[[0-9A-Fa-f:.]+\]):\d+|(?:[\w*-]+\.)+[A-Za-z][\w-]*\.?|localhost|_) "
# The identity and the user. A user's name may have spaces, but no word of it is a lone dash.
_USER = r" +(?:[^ ]+ [^ ]* +|- +(?:(?:[^- ]|-[^ ])[^ ]* +)+)\["
PLAIN_START = CLIENTS.replace(f"({_CLIENT})", _CLIENT) + _USER
REASON = "the line begins with something other than an address, a list of them, or a virtual host and those"


def is_one_client(value: str) -> str:
    """HiveQL: whether a word is one address or name. Most have no colon, and need no pattern."""
    is_whole = f"{value} RLIKE {text(f'^{_CLIENT}$')}"
    return f"CASE WHEN instr({value}, ':') = 0 THEN instr({value}, ',') = 0 ELSE {is_whole} END"


def without_host(line: str) -> str:
    """HiveQL: the line from its client onwards, or NULL if it has none of the known starts."""
    return (
        f"CASE WHEN {line} RLIKE {text('^' + PLAIN_START)} THEN {line}"
        f" WHEN {line} RLIKE {text('^' + VIRTUAL_HOST + PLAIN_START)}"
        f" THEN substr({line}, instr({line}, ' ') + 1) END"
    )
