"""Random changes to a stored database, which is opened again and again, and to DuckDB's. They must agree.

`python tests/support/stored_changes.py FIRST LAST` runs those seeds.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import duckdb
import polars as pl
from change_generator import ALONE, ALTERATIONS, CHANGES, ERRORS, NAMES, TABLES, Script

import pelton

FORMS = CHANGES | ALONE | ALTERATIONS | {"FROM {t}": 4, "CHECKPOINT": 2, "BEGIN": 4, "reopen": 4}


class StoredScript(Script):
    def __init__(self, seed, connect, rival):
        self._connect, self._db, self._rival = connect, connect(), rival
        self._db.execute(TABLES)
        super().__init__(seed, self._db, rival)

    def run(self, steps):
        draw = self._draw
        for n in range(1, steps + 1):
            (form,), who = draw.choices(list(FORMS), list(FORMS.values())), draw.randrange(2)
            if form == "reopen":
                self._db.close()
                self._db = self._connect()
                self._pairs = [(self._db.cursor(), theirs) for _, theirs in self._pairs]
            elif form == "BEGIN":
                self._transaction(who, n)
            else:
                self._both(who, form.format(**self._blanks(n)))
        for name in (*NAMES, "parent", "child"):
            self._both(0, f"FROM {name}")
        self._db.close()

    def _transaction(self, who, n):
        """Change one table a few times."""
        draw, table = self._draw, self._draw.choice(NAMES)
        forms = [form for form in CHANGES | ALTERATIONS if "{t}" in form and "SET NOT NULL" not in form]
        for step, form in enumerate(("BEGIN", *draw.choices(forms, k=3), "FROM {t}")):
            if (
                self._both(who, form.format(**self._blanks(n) | {"t": table, "n": 50 * n + 10 * step}))
                in ERRORS
            ):
                break
        self._both(who, draw.choice(["COMMIT", "COMMIT", "ROLLBACK"]))


def run_seed(seed, steps=60, **settings):
    """Run one script, and count its statements by their first word and their outcome."""
    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as rival:
        rival.execute(TABLES)
        settings = {"workers": 1, "fusion": "never"} | settings
        script = StoredScript(seed, lambda: pelton.connect(Path(folder, "shop"), **settings), rival)
        script.run(steps)
        for name in NAMES:
            rows = pl.read_delta(f"{folder}/shop/main/{name}").rows()
            assert Counter(rows) == Counter(rival.table(name).fetchall()), (seed, name)
        return script.outcomes


if __name__ == "__main__":
    print(sorted(sum(map(run_seed, range(int(sys.argv[1]), int(sys.argv[2]) + 1)), Counter()).items()))
