"""Runs Python in a process of its own, as a user's script."""

import os
import subprocess
import sys
import textwrap
import time

import psutil


def start_script(folder, code, **environment):
    path = folder / "script.py"
    path.write_text(textwrap.dedent(code))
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


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
