import dataclasses

import pytest

import pelton
from pelton.platform import resources


def tasks_used(db):
    result = db.sql("SELECT count(*) FROM range(2000000)")
    result.fetchall()
    return result.stats.workers_used


def test_set_and_reset():
    with pelton.connect(threads=3, executor="threads") as db:
        assert tasks_used(db) == 3
        db.sql("SET workers = 5")
        assert tasks_used(db) == 5
        db.sql("RESET THREADS")
        assert tasks_used(db) == min(resources.usable_cpus(), 16)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("worker", 2, 'Did you mean "workers"'),
        ("workers", 0, "whole number from 1"),
        ("workers", 1.5, "whole number from 1"),
        ("workers", True, "whole number from 1"),
        ("fusion", "sometimes", "'auto', 'always' or 'never'"),
        ("memory_limit", "lots", "'2GB'"),
        ("memory_limit", -1, "'2GB'"),
        ("preserve_order", "maybe", "true or false"),
        ("limit_safety_factor", 0.5, "from 1 up"),
        ("TimeZone", "Mars/Olympus", "time zone"),
    ],
)
def test_wrong_setting_says_what_is_allowed(plain_db, name, value, message):
    with pytest.raises(pelton.ProgrammingError, match=message):
        pelton.connect(**{name: value})
    with pytest.raises(pelton.ProgrammingError, match=message):
        plain_db.sql(f"SET {name} = {value!r}")


@pytest.mark.parametrize(
    ("text", "size"), [("30MB", 30_000_000), ("0.03125 GiB", 1 << 25), (31_000_000, 31_000_000)]
)
def test_memory_limit_is_an_error_that_leaves_the_connection_usable(text, size):
    with pelton.connect(workers=2, memory_limit=text) as db:
        with pytest.raises(pelton.OperationalError, match=f"memory_limit of {size:,}"):
            db.sql("SELECT median(range) FROM range(50000000)").fetchall()
        result = db.sql("SELECT count(DISTINCT range % 1000) FROM range(5000000)")
        assert result.fetchall() == [(1000,)]
        assert 0 < result.stats.peak_memory_bytes <= size


@pytest.mark.linux("control groups")
def test_control_groups_bound_the_defaults(tmp_path, monkeypatch):
    (tmp_path / "cpu.max").write_text("50000 100000\n")
    (tmp_path / "memory.max").write_text("1000000000\n")
    monkeypatch.setattr(resources, "_control_groups", lambda controller: [tmp_path, tmp_path / "absent"])
    assert (resources.usable_cpus(), resources.usable_memory_bytes()) == (1, 10**9)


def test_stats_are_a_frozen_value(plain_db):
    result = plain_db.sql("SELECT count(*) FROM range(300000)")
    assert result.stats == pelton.Stats()
    result.fetchall()
    assert (
        result.stats.as_dict().items()
        >= {"rows_scanned": 300_000, "splits_total": 3, "freshness": None}.items()
    )
    assert pelton.type is not type
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.stats.rows_scanned = 0


@pytest.mark.parametrize("name", ["scan_shuffle_paralelism_threshold", "debug_nothing", "index_scan_typo"])
def test_mistyped_setting_is_an_error(plain_db, name):
    for statement in (f"SET {name} = 1", f"RESET {name}", f"PRAGMA {name} = 1"):
        with pytest.raises(pelton.ProgrammingError, match="no setting"):
            plain_db.sql(statement)


@pytest.mark.parametrize(
    ("statement", "value"),
    [
        ("SET enable_progress_bar = true", True),
        ("SET enable_progress_bar = false", False),
        ("PRAGMA enable_progress_bar", True),
        ("PRAGMA disable_progress_bar", False),
    ],
)
def test_duckdbs_switch_sets_the_progress_bar(plain_db, statement, value):
    assert plain_db.sql(f"{statement}; SELECT current_setting('progress')").fetchall() == [(value,)]
