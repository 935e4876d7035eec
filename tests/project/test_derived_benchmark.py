"""The derived benchmark reaches the declared functions, and says what it couldn't run."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
def test_it_times_each_kind_of_call_and_lists_the_rest() -> None:
    only = ["upper", r"min\(BIGINT\)", "lag", r"BIGINT::DOUBLE$", r"era\(INTERVAL", "starts_with"]
    command = [sys.executable, "-m", "asv_benchmarks.derived", "--rows", "400", "--only", *only]
    report = subprocess.run(
        command, cwd=Path(__file__).parents[2], capture_output=True, text=True, check=True
    )
    timed = [
        " ".join(line.split()[5:]) for line in report.stdout.splitlines() if line.split()[0].endswith("x")
    ]
    assert {
        "plain texts upper(VARCHAR)",
        "constant nulls texts starts_with(VARCHAR, VARCHAR)",
        "dictionary cast BIGINT::DOUBLE",
        "plain nulls aggregate min(BIGINT) grouped",
        "plain window lag moving",
    } <= set(timed)
    assert "not run: era(INTERVAL)" in report.stdout
