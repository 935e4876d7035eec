"""Installs the last commit in a new environment, and queries from outside the checkout."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SCRIPT = """
import os, pelton
db = pelton.connect(workers=2, executor="processes")
print(db.sql("SELECT sum(range) FROM range(1000000)").fetchall(), os.waitpid(-1, os.WNOHANG), pelton.__file__)
"""


@pytest.mark.slow
@pytest.mark.parametrize("form", ["wheel", "git"])
@pytest.mark.posix("waitpid")
def test_installed_package_runs_a_query_on_worker_processes(tmp_path, form):
    def run(*command):
        return subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    run(sys.executable, "-m", "venv", "env")
    python, requirement = tmp_path / "env/bin/python", f"git+{ROOT.as_uri()}"
    if form == "wheel":
        run("git", "clone", ROOT, "clone")
        run(python, "-m", "pip", "wheel", "--no-deps", "./clone")
        (requirement,) = tmp_path.glob("pelton-*.whl")
    run(python, "-m", "pip", "install", requirement)
    # waitpid gives (0, 0) only while there are children that are still running.
    assert run(python, "-c", SCRIPT).startswith(f"[(499999500000,)] (0, 0) {tmp_path}/env/")
