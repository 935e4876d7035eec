import duckdb
import numpy as np
import pandas as pd

visits = pd.DataFrame(
    {
        "day": pd.date_range("2026-01-01", periods=90),
        "site": pd.Categorical(["north", "south", "east"] * 30),
        "count": np.arange(90) * 7 % 31,
        "share": np.where(np.arange(90) % 10 == 0, np.nan, np.arange(90) / 100),
    }
)
monthly = duckdb.query("""
    SELECT date_trunc('month', day) AS month, site, sum("count") AS visits, round(avg(share), 3) AS share
    FROM visits GROUP BY ALL ORDER BY ALL
""").to_df()
print(monthly)
print(monthly.dtypes)
print(duckdb.query_df(monthly, "m", "SELECT max(visits) FROM m").fetchall())
