import datetime as dt
from decimal import Decimal

import duckdb

con = duckdb.connect()
con.execute("SET TimeZone = 'America/New_York'")
con.execute("CREATE MACRO cost(shares, price) AS round(shares * price, 1)")
con.execute("CREATE TABLE quotes (t TIMESTAMPTZ, price DECIMAL(8, 3))")
start = dt.datetime(2026, 3, 9, 14, tzinfo=dt.UTC)
con.executemany(
    "INSERT INTO quotes VALUES (?, ?)",
    [(start + dt.timedelta(minutes=5 * n), Decimal("10.125") + n) for n in range(4)],
)
con.sql(
    """
    SELECT trades.t, shares, cost(shares, price) AS cost
    FROM (SELECT $start + to_minutes(range * 7) AS t, (range + 1)::INT AS shares FROM range(3)) trades
    ASOF JOIN quotes ON trades.t >= quotes.t ORDER BY 1
    """,
    params={"start": start},
).show()
