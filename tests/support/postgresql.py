"""A throwaway PostgreSQL server on a loopback port."""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg
import trustme

from tests.support import free_port, program, wait_for


class Server:
    def __init__(self):
        self.port = free_port()
        self._numbers = itertools.count()
        # Debian keeps the server's programs off the PATH.
        installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        programs = (installed[-1] if installed else Path(program("initdb"))).parent
        # It refuses to run as root, and no other user may enter pytest's folder.
        self._user = "postgres" if os.geteuid() == 0 else None
        self._folder = tempfile.mkdtemp()
        if self._user:
            shutil.chown(self._folder, self._user)
        install = [programs / "initdb", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--no-sync"]
        subprocess.run(
            [*install, "--locale=C", "data"],
            check=True,
            capture_output=True,
            user=self._user,
            cwd=self._folder,
        )
        self._command = [programs / "postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-p", str(self.port)]
        self._command += ["-k", self._folder, "-l"]
        self.authority = trustme.CA()
        certificate = self.authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.bytes()
        # It takes its key and its certificate from files that only it may read.
        for name in ("server.key", "server.crt"):
            file = Path(self._folder, "data", name)
            file.write_bytes(certificate)
            file.chmod(0o600)
            if self._user:
                shutil.chown(file, self._user)
        self.start()

    def start(self):
        self.process = subprocess.Popen(
            self._command, stderr=subprocess.DEVNULL, user=self._user, cwd=self._folder
        )
        wait_for(self._answers, what="the database's start")

    def stop(self):
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def close(self):
        self.stop()
        shutil.rmtree(self._folder)

    @contextmanager
    def frozen(self):
        server = psutil.Process(self.process.pid)
        server.suspend()
        children = server.children()
        for child in children:
            child.suspend()
        try:
            yield
        finally:
            for each in (*children, server):
                with suppress(psutil.NoSuchProcess):
                    each.resume()

    def connect(self):
        return psycopg.connect(host="127.0.0.1", port=self.port, user="postgres", autocommit=True)

    def new_database(self):
        """The URL of an empty database, for a user who owns it and has no other right."""
        name = f"bi{next(self._numbers)}"
        with self.connect() as connection:
            connection.execute(f"CREATE USER {name}")
            connection.execute(f"CREATE DATABASE {name} OWNER {name}")
        return f"postgresql://{name}@127.0.0.1:{self.port}/{name}"

    def _answers(self):
        try:
            self.connect().close()
        except psycopg.OperationalError:
            return False
        return True
