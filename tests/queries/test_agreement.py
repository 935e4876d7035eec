"""Each script in `agreement/` gives the same answers in Pelton as in DuckDB."""

import pytest
from agreement_scripts import SCRIPTS, assert_script_agrees


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_script_agrees(plain_db, script):
    assert_script_agrees(plain_db, script)


@pytest.mark.slow
@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_script_agrees_however_it_runs(db, script):
    assert_script_agrees(db, script)


def test_strings_on_successive_lines_are_one(plain_db):
    assert plain_db.sql("SELECT 'con' -- and then\n  'tinued'").fetchall() == [("continued",)]


def test_every_failing_line_is_reported(plain_db, tmp_path):
    script = tmp_path / "faulty.sql"
    script.write_text("SELECT 1 -- error: none\nSELECT 2\n\nSELECT missing\n")
    with pytest.raises(pytest.fail.Exception, match=r"(?s)^2 failed.*faulty.sql:1: .*faulty.sql:4: "):
        assert_script_agrees(plain_db, script)
