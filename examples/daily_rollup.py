"""A nightly rollup that aggregates only the days that are new or have changed.

Run it beside a folder `visits`, with a Parquet file for each day and the columns page, visitor and seconds.
"""

import pelton

with pelton.connect("rollup") as db:
    db.sql("""CREATE MATERIALIZED VIEW IF NOT EXISTS pages AS
              SELECT page, count(*) AS visits, count(DISTINCT visitor) AS visitors,
                     round(avg(seconds), 1) AS mean_seconds, approx_quantile(seconds, 0.95) AS slow_seconds
              FROM 'visits/*.parquet' GROUP BY page""")
    db.sql("REFRESH MATERIALIZED VIEW pages")
    db.sql("FROM pages ORDER BY visitors DESC, page LIMIT 10").show()
