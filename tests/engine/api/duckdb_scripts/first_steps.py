import duckdb

duckdb.sql("SELECT 42").show()
r1 = duckdb.sql("SELECT 42 AS i")
duckdb.sql("SELECT i * 2 AS k FROM r1").show()
print(duckdb.sql("SELECT 42 AS i, 'duck' AS bird").df())
print(duckdb.sql("SELECT 42 AS i").fetchnumpy())
print(duckdb.execute("SELECT ?::DATE + 1", ["2026-02-28"]).fetchone())
