"""URLs that hold a password. Read wrongly, part of it would be taken for a host, and be shown in errors."""

from __future__ import annotations

import re
from contextlib import suppress
from urllib.parse import SplitResult, urlsplit

from honeyhouse.errors import ProjectError

ENCODE_PASSWORD = (
    "If a password or a key in it has / ? # [ or ], percent-encode that (/ is %2F),"
    " or put the password alone in a ${VARIABLE}."
)
# After `user:`, a sign that ends the host comes before the @. Digits there are a port, and so no password.
_CUT_PASSWORD = re.compile(r"[\w+]+://[^/?#:\[]*:(?:(?!\d+[/?,])[^@]*[/?]|.*#).*@")


def split_with_login(url: str, what: str) -> SplitResult:
    """As `urlsplit`. `what` names the URL in an error, which shows none of it."""
    if not _CUT_PASSWORD.match(url):
        with suppress(ValueError):
            return urlsplit(url)
    raise ProjectError(f"{what} is not a valid address", remedy=ENCODE_PASSWORD)
