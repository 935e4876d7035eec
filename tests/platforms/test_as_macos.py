"""macOS's paths, on a Linux that passes for it. This can't show that a Mac's calls behave as documented."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import scripts
from scripts import run_script

pytestmark = pytest.mark.linux("the calls that the stand-ins are made of")

AS_MACOS = {"PYTHONPATH": str(Path(scripts.__file__).with_name("as_macos"))}


def test_workers_share_memory_and_spill_and_pages_go_back(tmp_path):
    code = """
        import os, resource, pelton
        from sitecustomize import calls

        db = pelton.connect(workers=2, executor="processes", memory_limit="48MB", temp_directory="spills")
        groups = db.sql("SELECT count(*), sum(n) FROM (SELECT count(*) n FROM range(3000000) GROUP BY range)")
        print(groups.fetchall(), groups.stats.spilled_bytes > 0, os.listdir("spills"))
        shared = db._database._pool.arena.mapping.shared
        before = os.fstat(shared.descriptor).st_blocks * 512
        db.close()
        print(before > 8 << 20, os.fstat(shared.descriptor).st_blocks * 512 < 1 << 20)
        print(calls["F_PUNCHHOLE"] > 0, resource.getrlimit(resource.RLIMIT_NOFILE)[0] > 256)
    """
    printed = run_script(tmp_path, code, **AS_MACOS).splitlines()
    assert printed == ["[(3000000, 3000000)] True []", "True True", "True True"]


def test_writes_use_its_renames_and_flush_the_drive_once_for_many_files(tmp_path):
    code = """
        import pelton
        from sitecustomize import calls

        pelton.sql("SELECT 1 AS n").write_csv("one.csv")
        for version in (1, 2):
            rows = pelton.sql(f"SELECT {version} AS version, range AS k FROM range(20)")
            calls["F_FULLFSYNC"] = 0
            rows.write_csv("out", partition_by="k", mode="overwrite")
        print(pelton.sql("SELECT count(*), min(version) FROM 'out'").fetchall(), sorted(calls.items()))
    """
    assert run_script(tmp_path, code, **AS_MACOS) == (
        "[(20, 2)] [('F_FULLFSYNC', 2), ('RENAME_EXCL', 1), ('RENAME_SWAP', 1)]"
    )


@pytest.mark.slow
def test_the_whole_product(tmp_path):
    tests = [Path(__file__).with_name(name) for name in ("test_whole_product.py", "test_names.py")]
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-m",
        "slow or not slow",
        f"--basetemp={tmp_path}",
        *tests,
    ]
    run = subprocess.run(command, env=os.environ | AS_MACOS, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-3000:]
