"""Random changes on several cursors, run in Pelton and in DuckDB. Their rows, counts and errors must agree.

`python tests/support/change_generator.py FIRST LAST` runs those seeds.
"""

import random
import sys
from collections import Counter

import duckdb

import pelton

CURSORS, STEPS = 3, 100
# The tables are long enough for a small update to be kept as a patch.
TABLES = """
    CREATE TABLE plain AS SELECT range::INT AS id, 0 AS a, 'row ' || range AS b FROM range(150);
    CREATE TABLE keyed (id INT PRIMARY KEY, a INT NOT NULL DEFAULT 1 CHECK (a < 100000), b VARCHAR);
    INSERT INTO keyed FROM plain WHERE id % 3 > 0;
    CREATE TABLE pairs (name VARCHAR, id INT, a INT, b VARCHAR DEFAULT 'none', UNIQUE (name, id));
    INSERT INTO pairs SELECT 'a name that is long ' || id % 2, id // 2, a, b FROM plain WHERE id < 20;
    CREATE TABLE parent (id INT PRIMARY KEY, a INT, b VARCHAR, twice AS (a * 2));
    INSERT INTO parent FROM plain WHERE id < 9;
    CREATE TABLE child (id INT REFERENCES parent, a INT)
"""
NAMES = ("plain", "keyed", "pairs")
TYPES = ("INT", "BIGINT", "VARCHAR", "DOUBLE", "TINYINT")
SOURCE = "(SELECT (range * {step} + {id})::INT AS id, {n} + range AS a, 'from {n}' AS b FROM range({rows}))"
NAME = "'a name that is long ' || {id} % 3"

# Each comes up as often as its weight says. Every `{n}` is new, so an update always changes its rows.
CHANGES = {
    "INSERT INTO {t} (id, a, b) VALUES ({id}, {n}, 'new {n}')": 5,
    "INSERT INTO {t} (id, a) VALUES ({id}, {n}), ({other}, {bad})": 2,
    "INSERT INTO {t} BY NAME FROM " + SOURCE + " RETURNING id, a": 2,
    f"INSERT INTO pairs (name, id, a) VALUES (nullif({NAME}, 'a name that is long 2'), {{id}}, {{n}})": 2,
    "INSERT OR IGNORE INTO keyed BY NAME FROM " + SOURCE: 3,
    "INSERT OR REPLACE INTO keyed (id, a) VALUES ({id}, {n}), ({other}, {n} + 1)": 3,
    "INSERT INTO keyed BY NAME FROM "
    + SOURCE
    + " ON CONFLICT DO UPDATE SET a = a + excluded.a WHERE id % 4 > 0": 3,
    f"INSERT INTO pairs (name, id, a) VALUES ({NAME}, {{id}} % 12, {{n}}) "
    "ON CONFLICT DO UPDATE SET b = 'b{n}'": 3,
    "UPDATE {t} SET a = {n} WHERE id = {id}": 5,
    "UPDATE {t} SET a = {bad} WHERE id = {id}": 1,
    "UPDATE {t} SET a = a % 1000 + {n} WHERE id % 17 = {id} % 17": 2,
    "UPDATE {t} SET b = 'a longer text {n}' WHERE id BETWEEN {id} AND {id} + 2": 3,
    "UPDATE plain SET b = 'b{n}' WHERE id IN (SELECT id FROM keyed WHERE a % 5 = {n} % 5)": 1,
    "UPDATE {t} SET a = s.a FROM " + SOURCE.replace("{step}", "3") + " AS s WHERE {t}.id = s.id": 2,
    "DELETE FROM {t} WHERE id = {id}": 4,
    "DELETE FROM {t} WHERE id % 5 = {id} % 5 AND id > {other} RETURNING id": 1,
    "DELETE FROM {t} USING " + SOURCE + " AS s WHERE {t}.id = s.id": 1,
    "MERGE INTO {t} USING "
    + SOURCE.replace("{step}", "2")
    + " AS s ON {t}.id = s.id WHEN MATCHED AND s.a % 3 = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET a = s.a "
    "WHEN NOT MATCHED THEN INSERT BY NAME": 4,
    "MERGE INTO {t} USING (SELECT range AS id FROM range({id}, 999)) AS s USING (id) "
    "WHEN NOT MATCHED BY SOURCE AND id % 7 = 0 THEN UPDATE SET b = 'gone {n}' "
    "WHEN MATCHED AND id = {other} AND {n} % 9 = 0 THEN ERROR": 1,
}
OTHERS = {
    "BEGIN": 6,
    "COMMIT": 7,
    "ROLLBACK": 2,
    "FROM {t}": 4,
    "FROM {t} WHERE id IN ({id}, {other})": 3,
}
# What DuckDB gives for these depends on how far other transactions have got, so none is open meanwhile.
ALONE = {
    "INSERT INTO child VALUES ({id} % 12, {n}), (NULL, {n})": 1,
    "UPDATE child SET id = {id} % 12 WHERE a % 3 = {other} % 3": 0.5,
    "DELETE FROM child WHERE id = {id} % 12": 0.5,
    "INSERT OR REPLACE INTO parent (id, a) VALUES ({id} % 12, {n})": 0.5,
    "DELETE FROM parent WHERE id = {id} % 12 RETURNING twice": 1,
    "UPDATE parent SET id = {other} % 12 WHERE id = {id} % 12": 0.5,
    "UPDATE {t} SET a = {n} WHERE id % 40 = {id} RETURNING id, a": 1,
    "UPDATE keyed SET id = id + {other} WHERE id = {id}": 1,
    "UPDATE pairs SET name = " + NAME + " WHERE id = {other} % 12": 1,
    "INSERT INTO keyed (id) VALUES ({id}) ON CONFLICT DO UPDATE SET id = {other} RETURNING *": 1,
}
# These are made alone too, and half of them between other changes in a transaction.
ALTERATIONS = {
    "ALTER TABLE {t} ADD COLUMN {extra} {type} DEFAULT {id}": 1.5,
    "ALTER TABLE {t} ADD COLUMN IF NOT EXISTS {extra} {type}": 0.5,
    "ALTER TABLE {t} DROP COLUMN {extra}": 1,
    "ALTER TABLE {t} RENAME {extra} TO x0": 0.5,
    "ALTER TABLE {t} ALTER {extra} TYPE {type} USING a + id": 1,
    "ALTER TABLE {t} ALTER a SET NOT NULL": 0.3,
    "ALTER TABLE {t} ALTER a DROP NOT NULL": 0.3,
    "ALTER TABLE {t} ALTER b SET DEFAULT 'default {n}'": 0.5,
    "ALTER TABLE {t} DROP COLUMN id": 0.05,
    "ALTER TABLE parent RENAME TO moved": 0.1,
}

ERRORS = {
    "constraint": (pelton.IntegrityError, duckdb.ConstraintException),
    "value": (pelton.DataError, duckdb.ConversionException, duckdb.OutOfRangeException),
    "name": (
        pelton.ProgrammingError,
        duckdb.BinderException,
        duckdb.CatalogException,
        duckdb.DependencyException,
    ),
    "transaction": (pelton.OperationalError, duckdb.TransactionException),
}


def outcome(cursor, sql):
    try:
        cursor.execute(sql)
    except (pelton.Error, duckdb.Error) as error:
        kind = next((kind for kind, classes in ERRORS.items() if isinstance(error, classes)), repr(error))
        # DuckDB has one class for all that goes wrong in beginning or ending a transaction.
        return "transaction" if sql in ("BEGIN", "COMMIT", "ROLLBACK") else kind
    has_rows = sql.startswith(("FROM", "SELECT", "INSERT", "UPDATE", "DELETE", "MERGE"))
    return Counter(map(repr, cursor.fetchall())) if has_rows else "done"


class Script:
    def __init__(self, seed, db, rival):
        self._draw, self._log, self.outcomes = random.Random(seed), [f"seed {seed}"], Counter()
        self._pairs = [(db.cursor(), rival.cursor()) for _ in range(CURSORS)]
        self._open = set()

    def run(self):
        draw = self._draw
        # Half the scripts let their transactions run long.
        forms = CHANGES | OTHERS | (ALONE | ALTERATIONS if draw.random() < 0.5 else {})
        for n in range(1, STEPS + 1):
            who, (form,) = draw.randrange(CURSORS), draw.choices(list(forms), list(forms.values()))
            if form == "BEGIN" and who in self._open and draw.random() < 0.9:
                form = "COMMIT"  # It would abort the transaction, and too few would get far.
            if form in ALONE or form in ALTERATIONS:
                self._end_all()
            if form in ALTERATIONS and draw.random() < 0.5:
                self._alter_in_transaction(who, form, n)
                continue
            sql = form.format(**self._blanks(n))
            if "SET a = NULL" in sql:  # DuckDB sees no conflict between this and another update of the value.
                self._end_all()
            self._both(who, sql)
        self._end_all()
        for name in (*NAMES, "parent", "child"):
            self._both(0, f"FROM {name}")

    def _blanks(self, n):
        draw = self._draw
        id, other = (draw.randrange(draw.choice([12, 200])) for _ in range(2))
        bad = draw.choice(["NULL", str(100000 + n), "concat('x', random() // 9)::INT"])
        step, rows = draw.choice([0, 1, 7]), draw.choice([1, 3, 30])
        return {
            "t": draw.choice(NAMES),
            "id": id,
            "other": other,
            "n": 50 * n,
            "bad": bad,
            "step": step,
            "rows": rows,
            "extra": f"x{draw.randrange(2)}",
            "type": draw.choice(TYPES),
        }

    def _alter_in_transaction(self, who, form, n):
        draw = self._draw
        changes = draw.choices(list(CHANGES), k=2)
        earlier = changes[: draw.randrange(2)]
        if "SET NOT NULL" in form:  # DuckDB refuses it after an update that is not yet committed.
            earlier = [change for change in earlier if "UPDATE" not in change and "REPLACE" not in change]
        for own in ("BEGIN", *earlier, form, changes[1], "FROM {t}"):
            if self._both(who, own.format(**self._blanks(n))) in ERRORS:
                break
        self._both(who, draw.choice(["COMMIT", "ROLLBACK"]))

    def _end_all(self):
        for who in sorted(self._open):
            self._both(who, "COMMIT")

    def _both(self, who, sql):
        ours, theirs = (outcome(cursor, sql) for cursor in self._pairs[who])
        self._log.append(f"{who}: {sql} -- {theirs if isinstance(theirs, str) else 'rows'}")
        if ours != theirs:
            shown = (ours, theirs) if str in (type(ours), type(theirs)) else (ours - theirs, theirs - ours)
            raise AssertionError("\n".join([*self._log, f"Pelton: {shown[0]}", f"DuckDB: {shown[1]}"]))
        if sql == "BEGIN":
            self._open.add(who)
        elif sql in ("COMMIT", "ROLLBACK"):
            self._open.discard(who)
        kind = ours if isinstance(ours, str) else "done"
        self.outcomes[sql.split()[0], kind] += 1
        return kind


def run_seed(seed, **settings):
    """Run one script, and count its statements by their first word and their outcome."""
    with pelton.connect(**{"workers": 1, "fusion": "never"} | settings) as db, duckdb.connect() as rival:
        db.execute(TABLES)
        rival.execute(TABLES)
        script = Script(seed, db, rival)
        script.run()
        return script.outcomes


if __name__ == "__main__":
    print(sorted(sum(map(run_seed, range(int(sys.argv[1]), int(sys.argv[2]) + 1)), Counter()).items()))
