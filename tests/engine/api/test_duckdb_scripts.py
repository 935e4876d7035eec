"""Scripts that were written for DuckDB print the same with only their import changed."""

import re
from pathlib import Path

import pytest
from scripts import run_script

SCRIPTS = sorted((Path(__file__).parent / "duckdb_scripts").glob("*.py"))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_script_prints_the_same(script, tmp_path):
    code = script.read_text("utf-8")
    ported = re.sub(r"(?m)^from duckdb\b", "from pelton", code).replace(
        "import duckdb\n", "import pelton as duckdb\n"
    )
    assert ported != code
    (tmp_path / "theirs").mkdir()
    (tmp_path / "ours").mkdir()
    want = run_script(tmp_path / "theirs", code)
    assert want
    assert run_script(tmp_path / "ours", ported) == want
