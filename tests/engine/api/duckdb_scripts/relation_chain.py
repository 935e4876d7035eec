import duckdb

con = duckdb.connect()
sales = con.sql("SELECT range AS id, range % 4 AS shop, range * 3 % 17 AS amount FROM range(200)").set_alias(
    "s"
)
shops = con.sql("FROM (VALUES (0, 'Leeds'), (1, 'York'), (2, 'Hull')) v(shop, town)").set_alias("t")

best = (
    sales.filter("amount > 2")
    .join(shops, "s.shop = t.shop", how="left")
    .aggregate("coalesce(town, 'online') AS town, sum(amount) AS total, count(*) AS n", "town")
    .order("total DESC, town")
    .limit(3)
)
print(best)
print(best.shape, len(sales))
best.create("best")
print(con.table("best").max("total").fetchall())
