import io

import duckdb

raw = duckdb.read_csv(
    io.StringIO("id,born,height\n1,1990-02-30,180\n2,1985-07-01,tall\n2,2001-01-09,165\n"), all_varchar=True
)
checks = {
    "bad dates": "SELECT count(*) FROM raw WHERE try_cast(born AS DATE) IS NULL",
    "repeated ids": "SELECT count(*) - count(DISTINCT id) FROM raw",
    "heights are numbers": "SELECT sum(height::INT) FROM raw",
    "has weights": "SELECT count(weight) FROM raw",
    "has a second file": "SELECT count(*) FROM 'second.csv'",
}
for name, query in checks.items():
    try:
        print(name, duckdb.execute(query).fetchone())
    except (duckdb.ConversionException, duckdb.BinderException, duckdb.IOException) as error:
        print(name, type(error).__name__)
