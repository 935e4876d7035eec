import logging
import re
import time

import pytest

import pelton
from pelton.session import progress


def slow_query(db):
    @db.function(remote=True, vectorized=True, concurrency=1)
    def slow(numbers: int) -> int:
        time.sleep(len(numbers) / 1e6)
        return numbers

    return db.sql("SELECT sum(slow(range)) FROM range(1000000)")


def test_bar_advances_and_is_wiped(capsys):
    with pelton.connect(progress=True) as db:
        slow_query(db).fetchall()
    printed, drawn = capsys.readouterr()
    shares = [int(share) for share in re.findall(r"(\d+)% \[", drawn)]
    assert shares == sorted(shares) and shares[0] < shares[-1] < 100
    assert printed == "" and re.search(r"\r +\r$", drawn)


@pytest.mark.parametrize("setting", ["auto", False])
def test_no_bar_where_nobody_watches(capsys, monkeypatch, setting):
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    with pelton.connect(progress=setting) as db:
        slow_query(db).fetchall()
    assert capsys.readouterr() == ("", "")


def test_decisions_are_logged(tmp_path, caplog):
    caplog.set_level(logging.INFO, "pelton")
    with pelton.connect(workers=2, scan_shuffle_strategy="always") as db:
        db.sql("SELECT range AS n, range % 2 AS k FROM range(600000)").write_csv(
            tmp_path / "t", partition_by="k"
        )
        db.sql("SELECT n, count(*) FROM ? WHERE k = 1 GROUP BY n", [tmp_path / "t"]).fetchall()
        db.sql("FROM range(100000000) LIMIT 1").fetchall()
    for decision in (
        "Wrote 2",
        "a header; n BIGINT",
        "1 of 2 files",
        "Exchange added",
        "Partial aggregation",
        "stopped early",
    ):
        assert decision in caplog.text
