"""Runs Python in a process of its own, as a user's script, and looks into processes."""

import contextlib
import os
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import psutil


def start_script(folder, code, **environment):
    path = folder / "script.py"
    path.write_text(textwrap.dedent(code), "utf-8")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(
        [sys.executable, path], cwd=folder, env=os.environ | environment, text=True, **pipes
    )


def run_script(folder, code, **environment):
    """What it prints. It must succeed, and print nothing to standard error."""
    with start_script(folder, code, **environment) as process:
        output, errors = process.communicate()
    assert (process.returncode, errors) == (0, ""), errors
    return output.strip()


def press_ctrl_c():
    """Interrupt this process, from any thread."""
    if sys.platform == "win32":
        signal.raise_signal(signal.SIGINT)
    else:
        os.kill(os.getpid(), signal.SIGINT)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def _starts_by_spawning():
    from pelton.platform.posix.workers import starting

    return starting.__name__.endswith("spawning")


def workers_of(pid=None):
    """The worker processes of this process, or of another. On Linux their parent is a fork server."""
    children = psutil.Process(pid).children()
    if sys.platform != "linux" or _starts_by_spawning():
        return children
    workers = []
    for server in children:
        with contextlib.suppress(psutil.NoSuchProcess):
            workers += server.children() if "pelton.scheduler.worker" in " ".join(server.cmdline()) else []
    return workers


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def spill_files(folder):
    """Spill files have no names, so they are found among the files that are open or mapped."""
    if sys.platform == "win32":  # There they keep their names until they are closed.
        return list(map(str, Path(folder).glob("pelton-*")))
    found = []
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess, FileNotFoundError, ProcessLookupError):
            found += [os.path.realpath(link) for link in Path(f"/proc/{process.pid}/fd").iterdir()]
            found += [each.path for each in process.memory_maps()]
    return [path for path in found if path.startswith(str(folder))]
