"""Runs SQLAlchemy's dialect suite, in a process of its own."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

# The tests that compile few kernels, and between them use every part of the dialect.
QUICK = (
    "ReflectionTestExtra HasTableTest SequenceTest InsertBehaviorTest RowCountTest AutocommitIsolationTest"
)


def passed_in_suite(*arguments):
    command = [sys.executable, "-m", "pytest", "-q", *arguments]
    run = subprocess.run(command, cwd=Path(__file__).parent / "suite", capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-8000:] + run.stderr
    return int(re.search(r"(\d+) passed", run.stdout)[1])


def test_a_part_of_the_suite_passes():
    assert passed_in_suite("-k", " or ".join(QUICK.split())) > 80


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_the_whole_suite_passes():
    assert passed_in_suite() > 1850
