"""The example of a whole job."""

import json
from decimal import Decimal

import nightly_warehouse
import pytest

import pelton


def test_job_runs_twice_and_publishes_nothing_unfit(tmp_path, capsys):
    for count in (2000, 0):
        nightly_warehouse.main(tmp_path)
        assert capsys.readouterr().out.startswith(f"{count} sales written")
    north = sum((n % 4 + 1 + (n >= 900)) * (Decimal("2.5") + n % 7) for n in range(2000) if n % 50 % 3 == 0)
    sale = {"sold_at": "2026-03-03 09:00:00", "item": {"code": "p 1", "quantity": 1}, "revision": 3}
    sales = [sale | {"id": 0, "customer": 0}, sale | {"id": 5000, "customer": 99}]
    (tmp_path / "events" / "day3.jsonl").write_text("\n".join(map(json.dumps, sales)))
    with pytest.raises(pelton.ConstraintException, match="region"):
        nightly_warehouse.main(tmp_path)
    with pelton.connect(tmp_path / "warehouse", read_only=True) as db:
        assert db.sql("SELECT amount FROM revenue WHERE region = 'North'").fetchall() == [(north,)]
