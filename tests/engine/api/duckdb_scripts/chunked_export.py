import csv
from pathlib import Path

import duckdb

con = duckdb.connect()
con.execute("PRAGMA threads=2")
con.execute("SET enable_progress_bar = false")
con.execute("CREATE TABLE squares (n INTEGER, square BIGINT)")
with con.appender("squares") as rows:
    rows.append_rows((n, n * n) for n in range(5000))

cursor = con.cursor()
cursor.execute("SELECT * FROM squares WHERE n % 2 = ? ORDER BY n", (1,))
with Path("odd.csv").open("w", newline="") as file:
    writer = csv.writer(file)
    writer.writerow(column[0] for column in cursor.description)
    while chunk := cursor.fetchmany(1000):
        print(len(chunk), chunk[-1])
        writer.writerows(chunk)
print(con.sql("SELECT count(*), sum(square) FROM read_csv_auto('odd.csv')").fetchall())
