"""Every character changes case as it does in DuckDB."""

from pathlib import Path

import duckdb
import pytest

from pelton.kernels.functions.scalar.texts import case_runs

PAGE = '''\
"""Unicode's simple case mappings, of the version that DuckDB has. `pytest --regenerate` writes this.

Each run is its first and last code points, the step between them, and what is added to each.
"""

# fmt: off
CASE_RUNS = {{
{}}}
'''
CHANGES = """
    SELECT * FROM (
        SELECT point, unicode({}(chr(point::INTEGER))) - point AS shift
        FROM (FROM range(1, 55296) UNION ALL FROM range(57344, 1114112)) AS points(point)
    ) WHERE shift <> 0 ORDER BY point
"""


def runs_of(changes):
    runs = []
    for point, shift in changes:
        first, last, step, known = runs[-1] if runs else (0, 0, 0, 0)
        if shift == known and point - last in ((1, 2) if first == last else (step,)):
            runs[-1] = first, point, point - last, shift
        else:
            runs.append((point, point, 1, shift))
    return runs


def test_the_runs_are_current(regenerate):
    lines = []
    for function in ("upper", "lower"):
        runs = [f"{run}," for run in runs_of(duckdb.sql(CHANGES.format(function)).fetchall())]
        rows = [" " * 8 + " ".join(runs[at : at + 3]) for at in range(0, len(runs), 3)]
        lines += [f'    "{function}": [', *rows, "    ],"]
    path, text = Path(case_runs.__file__), PAGE.format("".join(f"{line}\n" for line in lines))
    if regenerate:
        path.write_text(text, "utf-8")
    assert path.read_text("utf-8") == text


@pytest.mark.parametrize("function", ["upper", "lower"])
def test_every_character(plain_db, function):
    query = CHANGES.format(function)
    assert plain_db.sql(query).fetchall() == duckdb.sql(query).fetchall()
