import duckdb

con = duckdb.connect()
con.execute("CREATE TABLE books (isbn VARCHAR NOT NULL, year SMALLINT, price DECIMAL(6, 2), tags VARCHAR[])")
con.execute("CREATE VIEW recent AS SELECT isbn FROM books WHERE year > 2020")
con.execute("COMMENT ON COLUMN books.year IS 'Of the first edition'")

for (name,) in con.execute("SHOW TABLES").fetchall():
    print(name, [row[:3] for row in con.execute(f"DESCRIBE {name}").fetchall()])
print(con.execute("PRAGMA table_info('books')").df()[["name", "type", "notnull"]])
print(con.sql("SELECT table_name, table_type FROM information_schema.tables ORDER BY 1").fetchall())
print(con.sql("SELECT column_name, comment FROM duckdb_columns() WHERE comment IS NOT NULL").fetchall())
