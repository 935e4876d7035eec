"""No file may crash or hang a process, or make a kernel leave its buffers."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from scripts import start_script

SUPPORT = Path(__file__).parents[2] / "support"


@pytest.mark.parametrize("kind", ["parquet", "csv", "partial"])
@pytest.mark.parametrize(("rounds", "seed"), [(150, 1), pytest.param(3000, 2, marks=pytest.mark.slow)])
def test_a_mutated_file_gives_rows_or_a_clear_error(tmp_path, kind, rounds, seed):
    command = [sys.executable, SUPPORT / "fuzzing.py", kind, str(rounds), str(seed), tmp_path]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
    outcomes = json.loads(run.stdout)
    assert min(outcomes["rows"], outcomes["refused"]) > rounds // 20


@pytest.mark.parametrize(
    "fault", ["(buffer, 0, 1, 109)", "(buffer - 8, 0, 1, 1)", "(buffer + 0, buffer := 0, 1, 1)"]
)
@pytest.mark.posix("SIGSEGV")
def test_the_bounds_checks_catch_a_stray_kernel(tmp_path, fault):
    code = f"""
        import resource
        import guarded_memory
        from pelton.kernels.compiler.memory import I64
        from pelton.kernels.vectors import buffers, moves

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        guarded_memory.install()
        for buffer in [buffers.allocate(800) for _ in range(20)]:
            moves.count_up.of(I64)(buffer, 0, 1, 108)
        print("in bounds", flush=True)
        for _ in range(20):
            buffer = buffers.allocate(800)
            moves.count_up.of(I64){fault}
    """
    with start_script(tmp_path, code, PYTHONPATH=str(SUPPORT)) as process:
        assert process.communicate()[0] == "in bounds\n"
    assert process.returncode == -signal.SIGSEGV
