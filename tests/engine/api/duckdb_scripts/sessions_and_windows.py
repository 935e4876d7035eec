import duckdb

duckdb.execute("""
    CREATE TABLE clicks AS
    SELECT range % 2 AS visitor, TIMESTAMP '2026-05-01 09:00' + INTERVAL (range * range) MINUTE AS "at"
    FROM range(12)
""")
duckdb.sql("""
    WITH marked AS (
        SELECT *, coalesce("at" - lag("at") OVER w > INTERVAL 25 MINUTES, true) AS starts
        FROM clicks WINDOW w AS (PARTITION BY visitor ORDER BY "at")
    ), numbered AS (
        SELECT *, sum(starts::INT) OVER (PARTITION BY visitor ORDER BY "at") AS visit FROM marked
    )
    SELECT visitor, visit, min("at") AS began, max("at") - min("at") AS lasted
    FROM numbered GROUP BY visitor, visit
    QUALIFY row_number() OVER (PARTITION BY visitor ORDER BY began) <= 2
    ORDER BY ALL
""").show()
