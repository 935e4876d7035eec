import duckdb
import pandas as pd

con = duckdb.connect()
con.execute("""
    CREATE SEQUENCE ids START 1;
    CREATE SCHEMA IF NOT EXISTS core;
    CREATE TABLE core.parts (code VARCHAR PRIMARY KEY, price DOUBLE, loads INT DEFAULT 1);
    CREATE TABLE core.runs (id INT DEFAULT nextval('ids'), changed BIGINT);
""")
for batch in ({"code": ["a", "b"], "price": [1.0, 2.0]}, {"code": ["b", "c"], "price": [2.5, 3.0]}):
    con.register("staging", pd.DataFrame(batch))
    (changed,) = con.execute("""
        INSERT INTO core.parts BY NAME SELECT * FROM staging
        ON CONFLICT (code) DO UPDATE SET price = excluded.price, loads = loads + 1
    """).fetchone()
    con.unregister("staging")
    print(con.execute("INSERT INTO core.runs (changed) VALUES (?) RETURNING *", [changed]).fetchall())
con.table("core.parts").order("code").show()
