"""A nightly job: two CSV exports are filtered, joined, and written as Parquet, partitioned by month.

    python examples/nightly_orders.py ORDERS CUSTOMERS TARGET

`nightly_orders.sql` is the same job for the command line. Without arguments, this makes up its own exports.
"""

import sys
import tempfile
from pathlib import Path

import pelton

QUERY = """
    SELECT order_id, ordered_at, product, quantity, quantity * unit_price AS amount,
           customer_id, name AS customer, country, month(ordered_at) AS month
    FROM read_csv($orders) AS orders
    JOIN read_csv($customers) AS customers USING (customer_id)
    WHERE status <> 'cancelled' AND quantity > 1
"""
CUSTOMERS = 200_000


def run(db: pelton.Connection, orders: Path, customers: Path, target: Path) -> pelton.Stats:
    sales = db.sql(QUERY, {"orders": orders, "customers": customers})
    sales.write_parquet(target, partition_by=["month"], mode="overwrite_partitions")
    return sales.stats


def make_exports(db: pelton.Connection, folder: Path, rows: int) -> tuple[Path, Path]:
    """An order takes about 90 bytes. Some notes need quotes, and some of those have a line break."""
    orders, customers = folder / "orders.csv", folder / "customers.csv"
    db.sql("CREATE OR REPLACE MACRO pick(n, salt, choices) AS (hash(n * 8 + salt) % choices)::BIGINT")
    db.sql(
        """SELECT n AS order_id, pick(n, 0, $customers) AS customer_id,
                  TIMESTAMP '2026-01-01' + to_seconds(pick(n, 1, 365 * 86400)) AS ordered_at,
                  'SKU-' || pick(n, 2, 5000) AS product, pick(n, 3, 9) + 1 AS quantity,
                  (pick(n, 4, 20000) + 99) / 100 AS unit_price,
                  ['shipped', 'shipped', 'delivered', 'open', 'cancelled'][pick(n, 5, 5) + 1] AS status,
                  CASE pick(n, 6, 20) WHEN 0 THEN 'Ring twice, then wait' || chr(10) || 'Door "B"'
                       WHEN 1 THEN 'Gift, no invoice' WHEN 2 THEN NULL
                       ELSE 'Standard delivery to stop ' || pick(n, 7, 1000) END AS note
           FROM range($rows) AS numbers(n)""",
        {"rows": rows, "customers": CUSTOMERS},
    ).write_csv(orders)
    db.sql(
        """SELECT n AS customer_id, 'Customer ' || n AS name,
                  ['Norway', 'Brazil', 'Japan', 'Kenya', 'Türkiye'][pick(n, 0, 5) + 1] AS country
           FROM range(?) AS numbers(n)""",
        [CUSTOMERS],
    ).write_csv(customers)
    return orders, customers


def main(arguments: list[str]) -> None:
    with pelton.connect() as db, tempfile.TemporaryDirectory() as scratch:
        made_up = () if arguments else (*make_exports(db, Path(scratch), 100_000), Path(scratch) / "sales")
        orders, customers, target = made_up or map(Path, arguments)
        print(f"Read {run(db, orders, customers, target).rows_scanned:,} rows")
        db.sql(
            "SELECT month, count(*) AS orders FROM read_parquet(?) GROUP BY ALL ORDER BY ALL", [target]
        ).show()


if __name__ == "__main__":
    main(sys.argv[1:])
