import duckdb

con = duckdb.connect(database=":memory:", read_only=False)
con.execute("CREATE TABLE stock (item VARCHAR PRIMARY KEY, price DECIMAL(10, 2), count INTEGER)")
con.execute("INSERT INTO stock VALUES ('rope', 20.0, 1), ('lamp', 42.2, 2)")
con.executemany("INSERT INTO stock VALUES (?, ?, ?)", [["tent", 500, 10], ["stove", 300.5, 2]])

con.execute("SELECT * FROM stock ORDER BY price")
print([column[0] for column in con.description])
while row := con.fetchone():
    print(row)

con.execute("SELECT item FROM stock WHERE price > $least AND count >= $n ORDER BY 1", {"least": 100, "n": 2})
print(con.fetchall())
print(con.execute("UPDATE stock SET count = count - 1 WHERE item IN ?", [["tent", "lamp"]]).fetchone()[0])
con.close()
