"""A project in a temporary folder, used as its owner would use it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import sqlalchemy as sa
import yaml

from honeyhouse import Warehouse
from honeyhouse.hiveql import plain
from honeyhouse.scaffold import create_project
from tests.support import forked

# A small source for tests of the runner: "2024-03-01 09:00:00<TAB>ann<TAB>5".
EVENTS = {
    "sources": {
        "v1": {
            "type": "custom",
            "ref": [{"name": "ts", "type": "time"}, {"name": "who"}, {"name": "n", "type": "int"}],
        }
    }
}


def event(when, who="ann", n=1):
    return f"{when if len(when) > 10 else when + ' 09:00:00'}\t{who}\t{n}"


def hit(
    day="01/Mar/2024",
    time="09:00:00",
    ip="192.0.2.1",
    path="/",
    status=200,
    size=100,
    referrer="-",
    agent="Mozilla/5.0",
):
    return f'{ip} - - [{day}:{time} +0000] "GET {path} HTTP/1.1" {status} {size} "{referrer}" "{agent}"'


def connect(url):
    """A connection of someone else's to a database."""
    url = url.replace("mysql://", "mysql+pymysql://").replace("postgresql://", "postgresql+psycopg://")
    return sa.create_engine(url, poolclass=sa.NullPool).connect()


def run_sql(url, statement):
    with connect(url) as connection, connection.begin():
        result = connection.execute(sa.text(statement))
        return [tuple(row) for row in result] if result.returns_rows else None


class Shop:
    def __init__(self, root, *, empty=True):
        self.root = Path(root)
        self.database = None
        self._files = 0
        create_project(self.root, empty=empty)

    @property
    def warehouse(self):
        return Warehouse(self.root)

    def write(self, name, content):
        """Write text, bytes, or a list of lines."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = "".join(f"{line}\n" for line in content) if isinstance(content, list) else content
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def configure(self, **settings):
        current = yaml.safe_load((self.root / "warehouse.yaml").read_text())
        self.write("warehouse.yaml", yaml.safe_dump(current | settings))

    def use_database(self, url):
        self.database = url
        self.configure(targets={"local": {"database": url}})

    def source(self, name="events", descriptor=EVENTS, **keys):
        return self.write(f"schemas/{name}.json", json.dumps(descriptor | keys, indent=2))

    def task(self, name, sql, folder="tasks", **header):
        comment = f"/* task\n{yaml.safe_dump(header)}*/\n" if header else ""
        return self.write(f"sql/{folder}/{name}.sql", comment + sql)

    def load(self, table, content, name=None, **options):
        self._files += 1
        return self.warehouse.load(
            table, self.write(f"in/{name or f'{self._files}.log'}", content), **options
        )

    def run(self, *names, **options):
        """What was built, as "table ds=..."."""
        return [
            f"{each['table']} {each['partition']}".strip() for each in self.warehouse.run(*names, **options)
        ]

    def rows(self, sql):
        return list(plain.rows(self.warehouse.query(sql).to_batches()))

    def sql(self, statement):
        """Run a statement in the database that the ledger and the published tables are in."""
        return run_sql(self.database or f"sqlite:///{self.root}/var/honeyhouse.db", statement)

    def command(self, *args):
        return [sys.executable, "-m", "honeyhouse", "-p", str(self.root), *map(str, args)]

    def cli(self, *args, code=0, stdin=None, **environment):
        """Run the command line in a process of its own, and check its exit code."""
        if stdin is None and not environment:
            done = forked.run(self, *args)
        else:
            # A fork is too late for a variable that Python or a library reads as it starts.
            done = subprocess.run(
                self.command(*args),
                cwd=self.root,
                input=stdin,
                env=os.environ | environment,
                capture_output=True,
                text=True,
            )
        assert "Traceback" not in done.stderr
        assert done.returncode == code, done.stderr
        return done

    def json(self, *args):
        return json.loads(self.cli(*args, "--format", "json").stdout)
