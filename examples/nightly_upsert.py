"""A nightly job that merges the day's changes into a table of customers. Running it again changes nothing.

    python examples/nightly_upsert.py CHANGES.csv CUSTOMERS.parquet

CHANGES has the columns id, name, city, changed_at and is_deleted, and may have several rows for a customer.
CUSTOMERS keeps the table between runs. Without arguments, it makes up two nights and runs the second twice.
"""

import sys
import tempfile
from pathlib import Path

import pelton

TABLE = """
    CREATE OR REPLACE TABLE customers (
        id BIGINT PRIMARY KEY, name VARCHAR NOT NULL, city VARCHAR, changed_at TIMESTAMP NOT NULL,
        is_deleted BOOLEAN NOT NULL
    )
"""
# Only a newer change counts. A deleted customer keeps a row, or an old change would bring them back.
UPSERT = """
    INSERT INTO customers BY NAME
    SELECT DISTINCT ON (id) id, name, city, changed_at, is_deleted FROM read_csv(?)
    ORDER BY id, changed_at DESC, is_deleted DESC, name, city
    ON CONFLICT (id) DO UPDATE
    SET name = excluded.name, city = excluded.city, changed_at = excluded.changed_at,
        is_deleted = excluded.is_deleted
    WHERE excluded.changed_at > customers.changed_at
"""


def upsert(db: pelton.Connection, changes: Path, customers: Path) -> int:
    """Apply the changes, and return how many customers are new or differ. If it fails, the file stays."""
    db.sql(TABLE)
    if customers.exists():
        db.sql("INSERT INTO customers FROM read_parquet(?)", [customers])
    count = db.execute(UPSERT, [changes]).rowcount
    db.sql("FROM customers ORDER BY id").write_parquet(customers, mode="overwrite")
    return count


def write_changes(db: pelton.Connection, path: Path, night: int) -> None:
    made_up = """
        SELECT range * $night % 9973 AS id, 'Customer ' || id AS name, 'City ' || (id + $night) % 40 AS city,
               TIMESTAMP '2026-01-01' + to_days($night) + to_seconds(range) AS changed_at,
               range % 50 = 0 AS is_deleted
        FROM range(6000 * $night)
    """
    db.sql(made_up, {"night": night}).write_csv(path, mode="overwrite")


def demonstrate(db: pelton.Connection, folder: Path) -> None:
    for night in (1, 2, 2):
        write_changes(db, folder / "changes.csv", night)
        print(f"Night {night}: {upsert(db, folder / 'changes.csv', folder / 'customers.parquet')} written")
    db.sql("SELECT is_deleted, count(*) AS customers FROM customers GROUP BY ALL ORDER BY ALL").show()


if __name__ == "__main__":
    with pelton.connect() as connection:
        if len(sys.argv) == 3:
            print(upsert(connection, *map(Path, sys.argv[1:])), "written")
        elif len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as scratch:
                demonstrate(connection, Path(scratch))
        else:
            raise SystemExit(__doc__)
