import duckdb

con = duckdb.connect()
con.sql("""
    CREATE TABLE rain AS FROM (VALUES ('Bergen', 2024, 2800), ('Bergen', 2025, 2510), ('Oslo', 2024, 910),
        ('Oslo', 2025, 780), ('Bodø', 2025, 1070)) v(town, year, mm)
""")
wide = con.sql("PIVOT rain ON year USING sum(mm) ORDER BY town")
wide.show()
print(wide.df().set_index("town").to_csv())
con.sql("UNPIVOT wide ON COLUMNS(* EXCLUDE town) INTO NAME year VALUE mm ORDER BY ALL").write_csv("long.csv")
print(con.read_csv("long.csv").describe().df().round(2))
