"""One-row statements on a created table, whose time should not depend on its size."""

import itertools

import pelton

STATEMENTS = {
    "lookup": "FROM t WHERE code = md5($n::VARCHAR)",
    "insert": "INSERT INTO t VALUES (-1 - $n, 'new ' || $n, 0, 'a note')",
    "update a number": "UPDATE t SET amount = amount + 1 WHERE id = $n",
    "update a text": "UPDATE t SET note = note || '!' WHERE id = $n",
    "upsert": "INSERT INTO t VALUES ($n, 'none', 1, '') ON CONFLICT (id) DO UPDATE SET amount = amount + 1",
    "delete": "DELETE FROM t WHERE id = $n",
}


class OneRow:
    params = ([10_000, 10_000_000], list(STATEMENTS))
    param_names = ("rows", "statement")
    timeout = 300

    def setup(self, rows: int, statement: str) -> None:
        self.db = pelton.connect()
        self.db.sql(
            "CREATE TABLE t (id BIGINT PRIMARY KEY, code VARCHAR UNIQUE, amount DOUBLE, note VARCHAR)"
        )
        made_up = "SELECT range, md5(range::VARCHAR), range % 100, 'a note about ' || range FROM range(?)"
        self.db.sql(f"INSERT INTO t {made_up}", [rows])
        self._numbers = (n * 7919 % rows for n in itertools.count())
        self.time_hundred(rows, statement)

    def teardown(self, rows: int, statement: str) -> None:
        self.db.close()

    def time_hundred(self, rows: int, statement: str) -> None:
        for n in itertools.islice(self._numbers, 100):
            self.db.execute(STATEMENTS[statement], {"n": n}).fetchall()
