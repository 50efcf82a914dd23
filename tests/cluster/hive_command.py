"""The `hive` command, for scripts that are run against the tests' server: -e, -f, --hivevar or standard input."""

import argparse
import os
import re
import sys
from contextlib import closing
from pathlib import Path

from pyhive import hive

parser = argparse.ArgumentParser()
parser.add_argument("-S", action="store_true")
parser.add_argument("-e")
parser.add_argument("-f", type=Path)
parser.add_argument("--hivevar", action="append", default=[])

if __name__ == "__main__":
    options = parser.parse_args()
    sql = options.e or (options.f.read_text() if options.f else sys.stdin.read())
    statements = [f"SET hivevar:{each}" for each in options.hivevar] + re.sub(r"--.*", "", sql).split(";")
    with closing(hive.connect("127.0.0.1", int(os.environ["HIVE_PORT"]), username="test")) as connection:
        cursor = connection.cursor()
        for statement in filter(str.strip, statements):
            cursor.execute(statement.strip())
