from concurrent.futures import ThreadPoolExecutor

import duckdb
import pandas as pd

con = duckdb.connect()
con.execute("CREATE TABLE done (worker INT, total BIGINT)")


def work(number):
    local = con.cursor()
    local.register("batch", pd.DataFrame({"n": range(number * 100)}))
    local.execute("INSERT INTO done SELECT ?, sum(n) FROM batch", [number])
    local.close()


with ThreadPoolExecutor(4) as pool:
    list(pool.map(work, range(1, 9)))
print(con.execute("SELECT * FROM done ORDER BY worker").fetchall())
