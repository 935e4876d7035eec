import duckdb
import polars as pl

fruit = pl.DataFrame({"name": ["fig", "plum", "pear", "fig"], "kg": [1.5, 2.0, None, 0.5]})
ripe = fruit.lazy().filter(pl.col("kg") > 1)

print(
    duckdb.sql(
        "SELECT name, sum(kg) AS kg, list(kg ORDER BY kg) AS each FROM fruit GROUP BY 1 ORDER BY 1"
    ).pl()
)
print(duckdb.sql("SELECT count(*) FROM ripe").fetchall())
print(duckdb.sql("FROM fruit").pl(lazy=True).filter(pl.col("name") == "fig").select("kg").collect())
