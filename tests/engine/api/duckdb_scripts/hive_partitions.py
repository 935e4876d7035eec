from pathlib import Path

import duckdb

con = duckdb.connect(config={"threads": 2, "memory_limit": "1GB"})
con.execute("""
    CREATE TABLE readings AS
    SELECT DATE '2025-11-01' + range::INT AS day, range * 37 % 101 AS level FROM range(120)
""")
con.execute("""
    COPY (SELECT *, year(day) AS year, month(day) AS month FROM readings)
    TO 'lake' (FORMAT PARQUET, PARTITION_BY (year, month), OVERWRITE_OR_IGNORE)
""")
print(sorted(path.as_posix() for path in Path("lake").rglob("*.parquet")))
lake = con.read_parquet("lake/**/*.parquet", hive_partitioning=True)
lake.filter("year = 2026").aggregate("month, max(level), min(day)").order("month").show()
