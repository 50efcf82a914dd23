"""The kinds of server that the engine works with."""

from __future__ import annotations

import re
from enum import Enum, auto

from honeyhouse.errors import EngineError


class Server(Enum):
    """Each has its own settings and its own renderer."""

    HIVE_3 = auto()
    HIVE_4 = auto()
    SPARK = auto()


def hive_of_version(version: str, address: str) -> Server:
    """The kind of a Hive that gives some version. One that is too old is refused."""
    numbers = tuple(map(int, re.findall(r"\d+", version)[:2]))
    if numbers < (3, 1):
        raise EngineError(
            f"the server at {address} is Hive {version}, which is too old",
            remedy="Honeyhouse works with Hive 3.1, Hive 4 and Spark Thrift Server.",
        )
    return Server.HIVE_3 if numbers < (4,) else Server.HIVE_4
