"""Random histories of files, lookups, functions and killed refreshes, each step in a process of its own."""

import json
import os
import random
from pathlib import Path

import duckdb
import pytest
from scripts import run_script, start_script
from view_samples import TRIPS, write_day

QUERY = f"""SELECT zone, count(*), sum(price(fare)), count(DISTINCT rider)
            FROM {TRIPS} JOIN 'cities.csv' USING (city) GROUP BY zone ORDER BY zone"""
IN_ORDER = (
    f"SELECT md5(string_agg(rider || filename)), last(fare) FROM read_parquet({TRIPS}, filename = true)"
)

# It dies at the given call of those by which a refresh changes the folder.
SCRIPT = """
    import itertools, json, os
    import pelton
    from pelton.partials import storage

    FEES, QUERIES = {fees}, {queries!r}
    calls = itertools.count(1)

    def fatal(function):
        def call(*arguments, **options):
            if next(calls) == {fatal_call}:
                os._exit(9)
            return function(*arguments, **options)
        return call

    def price(fare: int) -> int:
        return fare {operator} FEES[fare % 2]

    with pelton.connect("w", workers={workers}, fusion="never") as db:
        db.function(price, compile=False)
        os.unlink, os.replace, storage.view_of = map(fatal, (os.unlink, os.replace, storage.view_of))
        found = []
        for name, query in QUERIES.items():
            db.sql(f"CREATE MATERIALIZED VIEW IF NOT EXISTS {{name}} AS {{query}}")
            if {refreshes}:
                db.sql(f"REFRESH MATERIALIZED VIEW {{name}}")
            view = db.sql(f"FROM {{name}}")
            found.append([view.fetchall(), db.sql(query).fetchall(), view.stats.rows_scanned])
        print(json.dumps(found))
"""


class History:
    def __init__(self, seed):
        self.chance, self.fees, self.operator = random.Random(seed), [1, 2], "+"
        for day in self.chance.sample(range(1000), self.chance.choice([5, 70])):
            write_day(day)
        self.change_lookup()

    def some_file(self):
        return self.chance.choice(sorted(Path("trips").iterdir()))

    def add(self):
        write_day(self.chance.randrange(1000))

    def rewrite(self):
        write_day(int(self.some_file().stem), seed=self.chance.random())

    def rename(self):
        os.replace(self.some_file(), f"trips/{self.chance.randrange(1000):04}.parquet")

    def delete(self):
        self.add()
        self.some_file().unlink()

    def change_lookup(self):
        rows = "".join(f"{city},z{self.chance.randrange(3)}\n" for city in range(3))
        Path("cities.csv").write_text(f"city,zone\n{rows}")

    def change_function(self):
        self.fees[self.chance.randrange(2)] += self.chance.randrange(2)
        self.operator = self.chance.choice("+-")

    def damage(self):
        for file in Path("w").glob(".pelton/views/*/*"):
            if self.chance.random() < 0.2 and file.is_file():
                file.write_bytes(file.read_bytes()[:-9])

    def change(self):
        changes = [self.add, self.rewrite, self.rename, self.delete] * 3
        for change in self.chance.sample(
            [*changes, self.change_lookup, self.change_function, self.damage], 2
        ):
            change()

    def script(self, *, refreshes, fatal_call=0):
        queries, workers = {"a": QUERY, "b": IN_ORDER}, self.chance.choice([1, 2])
        known = {"fees": self.fees, "operator": self.operator, "queries": queries, "workers": workers}
        return SCRIPT.format(refreshes=refreshes, fatal_call=fatal_call, **known)

    def check(self, output):
        """Return the rows that the views have read."""
        found = json.loads(output)
        with duckdb.connect(config={"threads": 1}) as rival:
            rival.sql(f"CREATE MACRO price(fare) AS fare {self.operator} {self.fees}[fare % 2 + 1]")
            for (view, plain, _), query in zip(found, (QUERY, IN_ORDER), strict=True):
                assert view == plain == list(map(list, rival.sql(query).fetchall()))
        return sum(rows for *_, rows in found)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2, 6))
def test_a_view_always_equals_its_query(tmp_path, seed):
    history, kills = History(seed), 0
    for _ in range(10):
        history.change()
        with start_script(
            tmp_path, history.script(refreshes=True, fatal_call=history.chance.randint(1, 9))
        ) as run:
            errors = run.communicate()[1]
        assert run.returncode in (0, 9), errors
        kills += bool(run.returncode)
        history.change()
        refreshes = history.chance.random() < 0.5
        rows = history.check(run_script(tmp_path, history.script(refreshes=refreshes)))
        assert not (refreshes and rows)
    assert kills
    assert history.check(run_script(tmp_path, history.script(refreshes=True), PYTHONHASHSEED="1")) == 0
    assert history.check(run_script(tmp_path, history.script(refreshes=False), PYTHONHASHSEED="2")) == 0
