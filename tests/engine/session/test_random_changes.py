"""Random changes, failures and rollbacks on several cursors give what they give in DuckDB."""

from collections import Counter

import pytest
from change_generator import ERRORS, run_seed


def test_changes_agree_with_duckdb():
    outcomes = sum(map(run_seed, range(12)), Counter())
    assert all(outcomes[verb, "done"] for verb in ("INSERT", "UPDATE", "DELETE", "MERGE", "ALTER"))
    assert {kind for _, kind in outcomes} == {"done", *ERRORS}


@pytest.mark.slow
@pytest.mark.parametrize("first", range(100, 500, 100))
def test_changes_agree_with_duckdb_at_length(first):
    outcomes = sum(map(run_seed, range(first, first + 100)), Counter())
    changes = sum(
        count
        for (verb, _), count in outcomes.items()
        if verb in ("INSERT", "UPDATE", "DELETE", "MERGE", "ALTER")
    )
    assert changes >= 5000


@pytest.mark.slow
def test_changes_agree_with_duckdb_in_processes():
    assert run_seed(7, workers=2, executor="processes", preserve_order=False)["MERGE", "done"]
