"""A nightly job from where the data lives to a table that lasts. Running it again changes nothing.

    python examples/nightly_warehouse.py [FOLDER]

FOLDER has `shop.sqlite` with the customers, `prices.xlsx`, and the sales as `events/*.jsonl`. The job cleans
them, checks them, and merges them into the table `sales` of the database `FOLDER/warehouse`. If the inputs
aren't there, it makes some up. It needs the extras `delta`, `excel` and `sqlite`.
"""

import json
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pelton

TABLE = """
    CREATE TABLE IF NOT EXISTS sales (
        id BIGINT PRIMARY KEY,
        sold_at TIMESTAMP NOT NULL,
        region VARCHAR NOT NULL,
        product VARCHAR NOT NULL,
        amount DECIMAL(12, 2) NOT NULL CHECK (amount >= 0),
        revision INT NOT NULL
    );
    CREATE OR REPLACE VIEW revenue AS SELECT region, sum(amount) AS amount FROM sales GROUP BY region
"""
# The outer joins keep a sale whose customer or product is unknown, so that NOT NULL stops the job.
CLEANED = """
    SELECT DISTINCT ON (e.id) e.id, e.sold_at, region_of(c.address) AS region, p.product,
        (e.item.quantity * p.price)::DECIMAL(12, 2) AS amount, e.revision
    FROM read_json($events) AS e
    LEFT JOIN sqlite_scan($shop, 'customers') AS c ON c.id = e.customer
    LEFT JOIN read_xlsx($prices) AS p ON p.code = product_code(e.item.code)
    ORDER BY e.id, e.revision DESC
"""
MERGE = f"""
    MERGE INTO sales USING ({CLEANED}) AS new USING (id)
    WHEN MATCHED AND new.revision > sales.revision THEN UPDATE
    WHEN NOT MATCHED THEN INSERT
"""


def region_of(address: str) -> str:
    return address.rpartition(",")[2].strip().title()


def product_code(typed: str) -> str:
    return typed.strip().upper().replace(" ", "-")


def load(db: pelton.Connection, folder: Path) -> int:
    """Merge the sales, and return how many are new or revised. If any is unfit, none is published."""
    db.function(region_of)
    db.function(product_code)
    db.sql(TABLE)
    paths = {"events": folder / "events", "shop": folder / "shop.sqlite", "prices": folder / "prices.xlsx"}
    count = db.execute(MERGE, paths).rowcount
    db.sql("CHECKPOINT; VACUUM")
    return count


def make_up_inputs(db: pelton.Connection, folder: Path) -> None:
    with closing(sqlite3.connect(folder / "shop.sqlite")) as shop, shop:
        shop.execute("CREATE TABLE customers (id INTEGER PRIMARY KEY, address TEXT)")
        regions = [" north", "SOUTH ", "East"]
        shop.executemany(
            "INSERT INTO customers VALUES (?, ?)", [(n, f"{n} High St,{regions[n % 3]}") for n in range(50)]
        )
    prices = (
        "SELECT 'P-' || range AS code, 'Product ' || range AS product, 2.5 + range AS price FROM range(7)"
    )
    db.execute(f"COPY ({prices}) TO ? (FORMAT xlsx, HEADER)", [folder / "prices.xlsx"])
    (folder / "events").mkdir()
    for day in (1, 2):
        # The second day sends a hundred of the first day's sales again, revised.
        events = (
            {
                "id": n,
                "sold_at": f"2026-03-0{1 + n // 1000} 12:{n % 60:02}:00",
                "customer": n % 50,
                "item": {"code": f" p {n % 7}", "quantity": n % 4 + day},
                "revision": day,
            }
            for n in range(900 * (day - 1), 1000 * day)
        )
        (folder / "events" / f"day{day}.jsonl").write_text("\n".join(map(json.dumps, events)))


def main(folder: Path) -> None:
    with pelton.connect(folder / "warehouse") as db:
        if not any((folder / name).exists() for name in ("shop.sqlite", "prices.xlsx", "events")):
            make_up_inputs(db, folder)
        print(load(db, folder), "sales written")
        db.sql("FROM revenue ORDER BY region").show()


if __name__ == "__main__":
    if len(sys.argv) == 2:
        main(Path(sys.argv[1]))
    elif len(sys.argv) == 1:
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch))
            main(Path(scratch))
    else:
        raise SystemExit(__doc__)
