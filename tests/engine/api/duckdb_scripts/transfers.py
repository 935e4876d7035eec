import duckdb


def transfer(con, source, target, amount):
    con.begin()
    try:
        con.execute("UPDATE accounts SET balance = balance + ? WHERE id = ?", (amount, target))
        con.execute("UPDATE accounts SET balance = balance - ? WHERE id = ?", (amount, source))
    except duckdb.ConstraintException:
        con.rollback()
        print(f"{amount} refused")
    else:
        con.commit()


with duckdb.connect(":memory:") as con:
    con.execute("CREATE TABLE accounts (id INT PRIMARY KEY, balance INT CHECK (balance >= 0))")
    con.execute("INSERT INTO accounts VALUES (1, 100), (2, 0)")
    for amount in (60, 60, 40):
        transfer(con, 1, 2, amount)
    print(con.execute("FROM accounts ORDER BY id").fetchdf())

try:
    con.execute("SELECT 1")
except duckdb.ConnectionException:
    print("closed")
