"""What a materialized view's query may be, and that the view gives its answer."""

import os
from pathlib import Path

import duckdb
import pytest
from clusters import cluster_client
from oracle import assert_same_table
from partial_samples import register_aggregates
from view_samples import ROWS, TOTALS, TRIPS, refreshed, scanned, use_of, write_day

import pelton

CITIES = "CREATE TABLE cities AS SELECT range AS city, 'zone ' || range % 2 AS zone FROM range(3)"
QUERIES = [
    f"SELECT count(*), min(rider), avg(fare) FROM {TRIPS} WHERE fare > 100",
    f"SELECT city, count(DISTINCT rider), sum(fare) FROM {TRIPS} GROUP BY city HAVING count(*) > 1",
    f"SELECT city, first(rider), last(fare), list(fare), string_agg(rider, '|') FROM {TRIPS} GROUP BY city",
    f"SELECT zone, sum(fare) FROM cities JOIN {TRIPS} USING (city) GROUP BY zone",
    f"""SELECT zone, sum(fares), rank() OVER (ORDER BY sum(fares))
        FROM ({TOTALS}) JOIN cities USING (city) GROUP BY 1""",
    f"SELECT city, fare % 2, grouping(city), sum(fare) FROM {TRIPS} GROUP BY ROLLUP (1, 2)",
    f"WITH t AS ({TOTALS}) SELECT city, fares / (SELECT sum(fares) FROM t) FROM t",
    f"SELECT (SELECT zone FROM cities c WHERE c.city = t.city) AS z, count(*) FROM {TRIPS} t GROUP BY z",
]
MORE_QUERIES = [
    f"SELECT DISTINCT city, fare % 3 FROM {TRIPS}",
    f"SELECT count(*), max(fare), count(DISTINCT rider) FROM {TRIPS} WHERE fare < 0",
    f"SELECT city, count(DISTINCT rider), median(fare) FROM {TRIPS} GROUP BY GROUPING SETS ((city), ())",
    f"""SELECT city, list(fare ORDER BY rider, fare), max(fare, 3), histogram(fare % 3)
        FROM {TRIPS} GROUP BY 1""",
    f"SELECT sum(fare) FILTER (city > 8), count(DISTINCT fare) FILTER (city = 1) FROM {TRIPS}",
    f"SELECT count(DISTINCT 1), sum(2), count(*) FILTER (true), string_agg('a', '-') FROM {TRIPS}",
    f"""SELECT city, sum(fare) FROM {TRIPS} WHERE city NOT IN (SELECT city
        FROM cities WHERE city > 1) GROUP BY 1""",
    f"SELECT zone, count(*) FROM {TRIPS} LEFT JOIN cities USING (city) GROUP BY zone",
    f"""SELECT list(x) FROM (SELECT fare AS x FROM {TRIPS} UNION ALL SELECT 7 UNION ALL SELECT city
        FROM {TRIPS})""",
    f"SELECT city FROM {TRIPS} UNION SELECT 9",
    f"SELECT sum(list_sum(list_transform([fare, 1], lambda x: x * city))) FROM {TRIPS}",
    f"SELECT word, count(*) FROM (SELECT unnest(string_split(rider, ' ')) AS word FROM {TRIPS}) GROUP BY 1",
    f"""SELECT MAP {{city % 2: 1}} AS m, [city, 1]::BIGINT[2] AS a, count(*)
        FROM {TRIPS} WHERE city > 0 GROUP BY ALL""",
    f"SELECT if(fare > 500, 'a', 'b')::ENUM('b', 'a') AS e, min({{'f': [fare]}}) FROM {TRIPS} GROUP BY e",
    f"SELECT if(fare > 500, rider, upper(rider)) COLLATE nocase AS r, count(*) FROM {TRIPS} GROUP BY r",
    f"PIVOT (SELECT city, fare % 2 AS odd, fare FROM {TRIPS}) ON odd IN (0, 1) USING sum(fare)",
    f"""SELECT filename, max(file_row_number)
        FROM read_parquet({TRIPS}, filename = 1, file_row_number = 1) GROUP BY 1""",
    f"""WITH RECURSIVE r(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM r WHERE n < 2)
        SELECT n, sum(fare) FROM {TRIPS} JOIN r ON city = n GROUP BY n""",
]


@pytest.mark.in_turn
@pytest.mark.parametrize(
    "query", [*QUERIES, *(pytest.param(q, marks=pytest.mark.slow) for q in MORE_QUERIES)]
)
def test_a_view_follows_its_files(db, query):
    db.sql(f"{CITIES}; CREATE MATERIALIZED VIEW v AS {query}")
    unchanged = scanned(db, query)
    assert unchanged <= 3  # Only cities, where it follows the aggregation.
    write_day(15)
    write_day(40)
    write_day(20, seed=1)
    os.unlink("trips/0010.parquet")
    assert scanned(db, query) < 2 * 4 * ROWS
    assert [Path(name).stem for name in use_of(db)["reused"]] == ["0030"]
    assert refreshed(db, query) == unchanged
    with duckdb.connect(config={"threads": 1}) as rival:
        rival.sql(CITIES)
        want = rival.sql(query).fetchall()
    if "UNION ALL SELECT 7" not in query:  # DuckDB takes the branches in any order.
        assert sorted(db.sql("FROM v").fetchall(), key=repr) == sorted(want, key=repr)


@pytest.mark.slow
@pytest.mark.parametrize("query", [*QUERIES, *MORE_QUERIES])
def test_states_of_every_kind_outlast_their_connection(query):
    for day in range(40, 46):
        write_day(day)
    with pelton.connect("w", workers=2) as db:
        db.sql(f"{CITIES}; CREATE MATERIALIZED VIEW v AS {query}")
    write_day(50)
    with pelton.connect("w", read_only=True) as db:
        assert scanned(db, query) <= 2 * ROWS + 3
        assert use_of(db)["read"] == ["trips/0050.parquet"]


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        (f"SELECT count(*), now() FROM {TRIPS}", "present time"),
        (f"SELECT count(*) FROM {TRIPS} WHERE year(current_date) > fare", "present time"),
        (f"SELECT sum(random()) FROM {TRIPS}", r"random\(\) may give another value"),
        (f"SELECT count(*) FROM {TRIPS} USING SAMPLE 10%", "may give another value"),
        (f"SELECT count(error(random()::TEXT)) FROM {TRIPS}", "may give another value"),
        (f"FROM {TRIPS}", "it has no aggregation"),
        (f"SELECT DISTINCT ON (city) * FROM {TRIPS} ORDER BY fare", "arg_max"),
        ("SELECT count(*) FROM cities", "no files and no Delta table"),
        (f"SELECT count(*) FROM (FROM {TRIPS} LIMIT 5)", "the result of a LIMIT"),
        (f"SELECT max(n) FROM (SELECT row_number() OVER () AS n FROM {TRIPS})", "a window function"),
        (f"SELECT list(fare) FROM (FROM {TRIPS} ORDER BY rider)", "an ORDER BY"),
        (f"SELECT count(*) FROM {TRIPS} FULL JOIN cities USING (city)", "a FULL JOIN"),
        (f"SELECT count(*) FROM cities LEFT JOIN {TRIPS} USING (city)", "must see all the files"),
        (f"SELECT count(*) FROM 'trips/0010.parquet' LEFT JOIN {TRIPS} USING (city)", "all of"),
        (
            f"SELECT count(*) FROM {TRIPS} WHERE fare > (SELECT avg(fare) FROM {TRIPS})",
            "also reads all of it",
        ),
        (f"SELECT count(*) FROM {TRIPS} a JOIN {TRIPS} b USING (city)", "also reads all of it"),
        (f"PIVOT {TRIPS} ON city USING sum(fare)", "IN list"),
    ],
)
def test_what_cannot_be_maintained_is_refused_with_the_reason(plain_db, query, reason):
    plain_db.sql(CITIES)
    with pytest.raises(pelton.NotSupportedError, match=f'"v" can\'t be maintained, since .*{reason}'):
        plain_db.sql(f"CREATE MATERIALIZED VIEW v AS {query}")
    assert plain_db.sql("SHOW TABLES").fetchall() == [("cities",)]


def test_a_view_raises_only_where_its_query_does(plain_db):
    guarded = "CASE WHEN fare < 0 THEN error('a refund') ELSE fare END"
    query = f"SELECT fares FROM (SELECT sum({guarded}) AS fares, sum(rider::INT) FROM {TRIPS})"
    plain_db.sql(f"CREATE MATERIALIZED VIEW v AS {query}")
    assert scanned(plain_db, query) == 0
    plain_db.sql("COPY (SELECT * REPLACE (-fare AS fare) FROM 'trips/0010.parquet') TO 'trips/0040.parquet'")
    with pytest.raises(pelton.DataError, match="a refund"):
        plain_db.sql("FROM v").fetchall()


def test_a_view_that_can_no_longer_be_maintained_still_answers(plain_db):
    query = f"SELECT count(*) FROM {TRIPS} WHERE fare > least_fare()"
    plain_db.sql(f"CREATE MACRO least_fare() AS 5; CREATE MATERIALIZED VIEW v AS {query}")
    plain_db.sql("CREATE OR REPLACE MACRO least_fare() AS 500 + random() / 2")
    assert scanned(plain_db, query) == 3 * ROWS
    assert "Runs as a plain query, since" in plain_db.sql("FROM v").explain()
    with pytest.raises(pelton.NotSupportedError, match="can't be maintained"):
        plain_db.sql("REFRESH MATERIALIZED VIEW v")


def test_a_view_serves_wherever_a_table_does(plain_db):
    db = plain_db
    db.sql(f"CREATE MATERIALIZED VIEW v AS {TOTALS}; CREATE VIEW plain AS {TOTALS}")
    db.sql("CREATE VIEW over_v AS FROM v WHERE city > 0; CREATE VIEW over_plain AS FROM plain WHERE city > 0")
    write_day(40)
    for query in (
        "SELECT a.city, b.fares FROM {0} a JOIN {0} b ON a.city = b.city + 1",
        "FROM over_{0}",
        "SELECT range, (SELECT sum(fares) FROM {0} WHERE city < range) FROM range(3)",
    ):
        assert scanned(db, query.format("plain"), f"({query.format('v')})") <= ROWS + 3
    db.sql("CREATE TABLE copied AS FROM v; INSERT INTO copied FROM v; COPY v TO 'v.parquet'")
    assert scanned(db, f"{TOTALS} UNION ALL {TOTALS}", "copied") == 10
    assert scanned(db, TOTALS, "'v.parquet'") == 5
    whole = db.finalize(db.sql("FROM v").partial())
    assert_same_table(whole.to_arrow_table(), db.sql(TOTALS).to_arrow_table())


def test_views_over_materialized_views(plain_db):
    plain_db.sql(f"CREATE MATERIALIZED VIEW inner_v AS {TOTALS}")
    write_day(1, folder="other")
    write_day(2, folder="other")
    query = "SELECT sum(fare * trips) FROM 'other/*.parquet' JOIN {} USING (city)"
    plain_db.sql(f"CREATE MATERIALIZED VIEW v AS {query.format('inner_v')}")
    plain_db.sql("CREATE MATERIALIZED VIEW top AS SELECT max(fares) FROM inner_v")
    write_day(3, folder="other")
    assert scanned(plain_db, query.format(f"({TOTALS})")) == ROWS
    write_day(40)
    assert scanned(plain_db, query.format(f"({TOTALS})")) == 4 * ROWS
    assert scanned(plain_db, f"SELECT max(fares) FROM ({TOTALS})", "top") == ROWS
    assert refreshed(plain_db, query.format(f"({TOTALS})")) == 0


@pytest.mark.slow
def test_users_aggregates_are_kept(db):
    register_aggregates(db)
    query = f"SELECT city, geomean(fare + 1), length(longest(rider)) FROM {TRIPS} GROUP BY city"
    db.sql(f"CREATE MATERIALIZED VIEW v AS {query}")
    write_day(40)
    assert (scanned(db, query), refreshed(db, query)) == (ROWS, 0)


@pytest.mark.slow
def test_a_view_on_a_cluster(tmp_path):
    query = f"""SELECT zone, count(DISTINCT rider), sum(fare), median(fare) FROM '{tmp_path}/trips/*.parquet'
                LEFT JOIN cities USING (city) GROUP BY zone"""
    with cluster_client(2) as client, pelton.connect(executor=client, cluster_task_rows=10) as db:
        db.sql(f"{CITIES}; CREATE MATERIALIZED VIEW v AS {query}")
        write_day(40)
        assert (scanned(db, query), refreshed(db, query)) == (ROWS, 0)
        joined = "(FROM {} JOIN '%s/trips/*.parquet' ON zone = 'zone ' || city)" % tmp_path  # noqa: UP031
        assert scanned(db, "FROM " + joined.format(f"({query})"), joined.format("v")) == 4 * ROWS
