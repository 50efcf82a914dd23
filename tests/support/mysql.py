"""A throwaway MySQL or MariaDB server on a loopback port."""

import itertools
import os
import signal
import subprocess
from contextlib import contextmanager

import pymysql
import pytest

from tests.support import free_port, program, wait_for


class Server:
    def __init__(self, flavour, folder):
        self.port, self._numbers = free_port(), itertools.count()
        # MySQL makes its own certificates there.
        self.data = folder / "data"
        common = [
            "--no-defaults",
            f"--datadir={folder}/data",
            *(["--user=root"] if os.geteuid() == 0 else []),
        ]
        if flavour == "mariadb":
            server = program("mariadbd")
            install = [
                program("mariadb-install-db"),
                *common,
                "--auth-root-authentication-method=normal",
                "--skip-test-db",
            ]
            own = []
        else:
            server = os.environ.get("HONEYHOUSE_TEST_MYSQLD") or program("mysqld")
            if b"MariaDB" in subprocess.check_output([server, "--version"]):
                pytest.skip("MySQL's mysqld is not installed: set HONEYHOUSE_TEST_MYSQLD to its path")
            install = [server, *common, "--initialize-insecure"]
            own = ["--mysqlx=OFF", "--skip-log-bin", "--performance-schema=OFF"]
        subprocess.run(install, check=True, capture_output=True)
        self._command = [server, *common, *own, f"--port={self.port}", "--bind-address=127.0.0.1"]
        self._command += [
            f"--socket={folder}/s",
            "--max-allowed-packet=16M",
            "--innodb-flush-log-at-trx-commit=2",
        ]
        # For the `mysql` and `mysqldump` programs.
        (folder / ".my.cnf").write_text(
            f"[client]\nuser=root\nprotocol=tcp\nhost=127.0.0.1\nport={self.port}\n"
        )
        self.environment = os.environ | {"HOME": str(folder)}
        self.start()

    def start(self):
        self.process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_for(self._answers, what="the database's start")

    def stop(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        self.stop()

    @contextmanager
    def frozen(self):
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    @contextmanager
    def switched_on(self, *variables):
        with self.connect() as connection:
            for name in variables:
                connection.cursor().execute(f"SET GLOBAL {name} = ON")
            try:
                yield
            finally:
                for name in variables:
                    connection.cursor().execute(f"SET GLOBAL {name} = OFF")

    def connect(self):
        return pymysql.connect(host="127.0.0.1", port=self.port, user="root", autocommit=True)

    def new_database(self, name=None):
        """The URL of an empty database, whose defaults are the worst that a user might have."""
        name = name or f"bi{next(self._numbers)}"
        with self.connect() as connection:
            connection.cursor().execute(f"DROP DATABASE IF EXISTS {name}")
            connection.cursor().execute(f"CREATE DATABASE {name} CHARACTER SET latin1")
        return f"mysql://root@127.0.0.1:{self.port}/{name}"

    def _answers(self):
        try:
            self.connect().close()
        except pymysql.OperationalError:
            return False
        return True
