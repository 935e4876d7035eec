"""A real PostgreSQL server on this machine, from Debian's packages."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from filelock import FileLock

USER, PASSWORD = "tester", "hunter2-sesame"
_START_SECONDS = 60


def _programs():
    """The folder of the server's programs, which are installed if they are missing."""
    if sys.platform != "linux":
        pytest.skip("Needs Debian's PostgreSQL")
    with FileLock(Path(tempfile.gettempdir()) / f"pelton-postgres-{os.getuid()}.lock"):
        if not _installed():
            apt = [
                *["sudo", "-n"] * bool(os.getuid()),
                "env",
                "DEBIAN_FRONTEND=noninteractive",
                "apt-get",
                "-qq",
            ]
            subprocess.run([*apt, "update"], check=True)
            subprocess.run([*apt, "install", "-y", "--no-install-recommends", "postgresql"], check=True)
    return _installed()[-1].parent


def _installed():
    on_path = [Path(path).resolve() for path in [shutil.which("initdb")] if path]
    return on_path or sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    def __init__(self, programs, port):
        self._programs, self.port = programs, port

    def uri(self, database="postgres", password=PASSWORD):
        return f"postgresql://{USER}:{password}@127.0.0.1:{self.port}/{database}"

    def run(self, script, database="postgres"):
        """Run SQL through psql, and return the lines that it prints, with `|` between columns."""
        command = [self._programs / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", self.uri(database)]
        environment = os.environ | {"PGCLIENTENCODING": "UTF8", "PGTZ": "UTC"}
        done = subprocess.run(command, input=script, capture_output=True, encoding="utf-8", env=environment)
        if done.returncode:
            raise RuntimeError(done.stderr)
        return done.stdout.splitlines()

    def wait_until_ready(self, process):
        deadline = time.monotonic() + _START_SECONDS
        while subprocess.run([self._programs / "pg_isready", "-q", "-d", self.uri()]).returncode:
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError("PostgreSQL didn't start")
            time.sleep(0.05)


@contextmanager
def postgres_server():
    programs, port = _programs(), _free_port()
    with tempfile.TemporaryDirectory() as folder:
        # The server refuses to run as root.
        owner = {} if os.getuid() else {"user": "nobody"}
        secret, data = Path(folder) / "password", Path(folder) / "data"
        secret.write_text(PASSWORD)
        for path in (folder, secret) if owner else ():
            shutil.chown(path, **owner)
        login = ["-U", USER, "--pwfile", secret, "-A", "scram-sha-256"]
        creating = [programs / "initdb", "-D", data, *login, "-E", "UTF8", "--locale", "C", "--no-sync"]
        subprocess.run(creating, check=True, stdout=subprocess.DEVNULL, cwd=folder, **owner)
        serving = [programs / "postgres", "-D", data, "-h", "127.0.0.1", "-p", str(port), "-k", "", "-F"]
        process = subprocess.Popen(serving, stderr=subprocess.DEVNULL, cwd=folder, **owner)
        try:
            server = Server(programs, port)
            server.wait_until_ready(process)
            yield server
        finally:
            process.send_signal(signal.SIGINT)
            process.wait()
