from pathlib import Path

import duckdb

Path("orders.csv").write_text("""Order ID;Ship Date;Unit Price;Note
1;03/02/2026;12,50;n/a
2;28/02/2026;7,25;"late; damaged"
3;01/03/2026;n/a;ok
""")
orders = duckdb.read_csv(
    "orders.csv", sep=";", decimal=",", na_values=["n/a"], date_format="%d/%m/%Y", normalize_names=True
)
print(orders.columns, orders.types)
orders.filter("ship_date < '2026-03-01'").order("order_id").show()
orders.to_parquet("orders.parquet")
print(duckdb.sql("SELECT count(*), sum(unit_price) FROM 'orders.parquet'").fetchall())
