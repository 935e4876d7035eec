"""Partial results: what is finished when, what is refused, and what travels with the states."""

import datetime as dt
import os
import pickle
import warnings
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from oracle import assert_same_answer, assert_same_table
from partial_samples import geomean, register_aggregates, rows

import pelton
from pelton.common.stats import DECLARATIONS
from pelton.kernels.declarations.scalar import SCALARS

TRIPS = rows(5, 300)
ZONES = pa.table({"zone": [0, 1, 7], "name": ["inner", "outer", "empty"]})
BY_CITY = "SELECT city, count(*) AS n, count(DISTINCT rider) AS riders FROM t GROUP BY city ORDER BY n DESC"


def parts_of(db, query, tables=(TRIPS[:90], TRIPS[90:90], TRIPS[90:]), params=None, **options):
    return [
        db.register("t", table).sql(query, params).partial(label=f"part {number}", **options)
        for number, table in enumerate(tables)
    ]


def quietly(db, partial):
    with pytest.warns(pelton.IncompleteResultWarning):
        return db.finalize(partial).fetchall()


@pytest.mark.parametrize(
    "query",
    [
        "SELECT city, sum(fare) s FROM t GROUP BY city HAVING count(*) > 50 ORDER BY s DESC LIMIT 2 OFFSET 1",
        "SELECT max(fare) - min(fare) AS spread, spread / 2, round(avg(tip), 1) FROM t HAVING spread > 1",
        "SELECT count(*) FROM t HAVING count(*) < 250",
        "SELECT upper(city) || '!', count(*) FROM t GROUP BY upper(city) ORDER BY 1 NULLS FIRST",
        "SELECT zone + 1, CASE zone WHEN 1 THEN sum(tip) ELSE -1 END FROM t GROUP BY zone ORDER BY ALL",
        "SELECT count(*) FROM t GROUP BY zone, paid ORDER BY max(start), zone",
        "SELECT city FROM t GROUP BY city HAVING city LIKE '%o%' OR min(rider) IN (1, NULL) ORDER BY 1",
        "SELECT zone FROM t GROUP BY 1 HAVING sum(zone) ORDER BY 1",
        "SELECT DISTINCT zone, city FROM t ORDER BY lower(city) DESC, -zone LIMIT 7",
        "SELECT DISTINCT * FROM (SELECT paid, zone FROM t) ORDER BY ALL",
        "SELECT DISTINCT count(*) // 10 AS tens FROM t GROUP BY city, zone ORDER BY -tens",
        "SELECT zone FROM t UNION SELECT rider % 5 FROM t ORDER BY 1",
        "SELECT 'all' AS name, sum(1), count(1), count(DISTINCT 1), max('x') FROM t GROUP BY name",
        "SELECT n * 2 FROM (SELECT count(*) n FROM t GROUP BY city ORDER BY n, city LIMIT 4) WHERE n > 1",
        "WITH c AS (SELECT day, sum(rider) s FROM t GROUP BY day) FROM c WHERE s > 99 ORDER BY day",
        "WITH c AS MATERIALIZED (SELECT zone, sum(rider) s FROM t GROUP BY 1) SELECT s FROM c ORDER BY 1",
        "WITH c AS (FROM t WHERE paid) SELECT sum(fare) FROM (FROM c UNION ALL FROM c)",
        "SELECT name, sum(fare) FROM zones JOIN t USING (zone) GROUP BY name ORDER BY name",
        "SELECT name, count(*) FROM t LEFT JOIN zones USING (zone) GROUP BY name ORDER BY name",
        "SELECT min(a.name), max(b.name), count(*) FROM t, zones a, zones b WHERE t.zone = a.zone",
        "SELECT count(*) FROM t WHERE zone NOT IN (SELECT max(zone) - 6 FROM zones)",
        "SELECT zone IN (SELECT zone FROM zones) k, sum(fare * (SELECT 2)) FROM t GROUP BY k ORDER BY k",
        'SELECT city AS "#1", count(*) AS "a ""b""" FROM t GROUP BY 1 HAVING city <> \'it\'\'s\' ORDER BY 1',
        "SELECT zone::VARCHAR, zone || 'a', count(*) FROM t GROUP BY zone, 1 ORDER BY 1",
        "SELECT city, count(*) FROM t GROUP BY city LIMIT 0",
        "SELECT city, avg(fare), count(DISTINCT note) FROM t WHERE fare < 0 GROUP BY city",
        "SELECT count(*), sum(fare), min(note), count(DISTINCT note) FROM t WHERE false",
        "SELECT paid, sum(fare), count(DISTINCT fare) FROM t WHERE fare IS NULL GROUP BY 1 ORDER BY 1",
        "SELECT zone, count(DISTINCT note) FILTER (zone = 1) FROM t GROUP BY 1 ORDER BY 1",
        "SELECT zone, [r + zone FOR r IN list(rider ORDER BY rider) IF r > 9] FROM t GROUP BY 1 ORDER BY 1",
        "SELECT max(list_transform([rider, zone], lambda x: x * zone)), first(rider ORDER BY rider) FROM t",
        "SELECT s.z, median(rider) FROM (SELECT {'z': zone} AS s, rider FROM t) GROUP BY s ORDER BY 1",
        "SELECT percentile_disc(0.2) WITHIN GROUP (ORDER BY rider DESC), list(city ORDER BY city) FROM t",
    ],
)
def test_finalizing_gives_the_answer_of_the_whole(plain_db, query):
    want = assert_same_answer(plain_db, query, {"t": TRIPS, "zones": ZONES}, ordered=True)
    parts = parts_of(plain_db, query)
    plain_db.unregister("t").unregister("zones")
    for given in (parts, plain_db.merge(parts)):
        got = plain_db.finalize(given).to_arrow_table()
        assert_same_table(got, want, ordered=True)
        assert got.column_names == want.column_names


@pytest.mark.slow
def test_every_function_can_be_a_finishing_step(plain_db):
    examples = [sql for entry in SCALARS.loaded().entries for sql in entry.examples if " FROM (" not in sql]
    examples = [sql for sql in examples if "setseed" not in sql]  # It changes the session.
    query = plain_db.sql(f"SELECT {', '.join(examples)}, count(*)")
    assert plain_db.finalize(query.partial()).to_arrow_table() == query.to_arrow_table()


@pytest.mark.parametrize(
    "value",
    [
        None,
        True,
        -5,
        2**70,
        0.1,
        float("inf"),
        Decimal("-1.50"),
        "it's \\ \0",
        b"\0'\\",
        dt.date.min,
        dt.timedelta(1, 2, 3),
    ],
)
def test_parameters_are_kept_as_values(plain_db, value):
    query = "SELECT $v AS v, count(*) FROM t HAVING $v IS NOT DISTINCT FROM min($v)"
    parts = parts_of(plain_db, query, params={"v": value})
    assert plain_db.finalize(parts).fetchall() == [(value, len(TRIPS))]


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("SELECT city FROM t ORDER BY 1", "with an aggregation"),
        ("EXPLAIN SELECT count(*) FROM t", "EXPLAIN"),
        ("SELECT count(*) FROM t WHERE fare > (SELECT avg(fare) FROM t)", 'not add up.*"t".*subquery'),
        ("WITH c AS (FROM t) SELECT count(*) FROM c WHERE rider IN (SELECT zone FROM c)", "not add up"),
        (
            "SELECT count(*) FROM 't.parquet' WHERE fare > (SELECT avg(fare) FROM read_parquet('*'))",
            "not add up",
        ),
        ("SELECT count(*) FROM t JOIN (SELECT zone, max(fare) FROM t GROUP BY 1) USING (zone)", "not add up"),
        ("SELECT count(*) FROM t a JOIN t b USING (rider)", "with itself"),
        ("SELECT count(*) FROM t FULL JOIN zones USING (zone)", "FULL JOIN"),
        ("SELECT sum(fare) FROM (FROM t LIMIT 5)", "LIMIT"),
        ("SELECT sum(zone) FROM (SELECT zone FROM zones UNION ALL (SELECT zone FROM t LIMIT 5))", "LIMIT"),
        (
            "SELECT max(n) FROM (SELECT count(*) n FROM t) JOIN (SELECT DISTINCT zone FROM t) ON true",
            "add up",
        ),
        ("SELECT count(*) FROM t GROUP BY ROLLUP (city)", "grouping sets"),
        ("SELECT sum(fare) / (SELECT sum(fare) FROM t) FROM t GROUP BY city", "subquery"),
        ("SELECT count(*) FROM t UNION ALL SELECT count(*) FROM zones", "UNION ALL"),
        ("SELECT count(*) FROM (SELECT zone FROM t UNION ALL SELECT 1)", "constant rows"),
        ("SELECT count(*) FROM t, means WHERE fare > mean", "not add up"),
        ("WITH c(x) AS (VALUES (1), (2)) SELECT sum(x) FROM c WHERE x > (SELECT avg(x) FROM c)", "a CTE"),
        ("SELECT DISTINCT city FROM t ORDER BY fare", "doesn't select"),
    ],
)
def test_queries_that_have_no_partial_result(plain_db, tmp_path, monkeypatch, query, reason):
    monkeypatch.chdir(tmp_path)
    pq.write_table(TRIPS.drop_columns("wait"), "t.parquet")
    plain_db.register("t", TRIPS).register("zones", ZONES)
    result = plain_db.register(
        "means", plain_db.sql("WITH c AS MATERIALIZED (FROM t) SELECT avg(fare) mean FROM c")
    ).sql(query)
    with pytest.raises(pelton.ProgrammingError, match=reason):
        result.partial()


@pytest.mark.parametrize(
    "source",
    [
        "zones LEFT JOIN t USING (zone)",
        "zones WHERE zone IN (SELECT zone FROM t)",
        "zones, t a, t b",
    ],
)
def test_splitting_a_lookup_is_found_out_by_the_merge(plain_db, source):
    parts = parts_of(plain_db.register("zones", ZONES), f"SELECT count(*) FROM {source}")
    with pytest.raises(pelton.DataError, match=r'"part 1" and "part 0" would not add up'):
        plain_db.merge(parts)


@pytest.mark.parametrize("kind", ["arrow", "pandas", "file"])
def test_a_lookup_is_known_by_all_its_values(plain_db, tmp_path, kind):
    def part(shops, day):
        table = pa.table({"k": pa.array(shops, pa.int64())})
        pq.write_table(table, tmp_path / "shops.parquet")
        plain_db.register("shops", {"arrow": table, "pandas": table.to_pandas(), "file": tmp_path}[kind])
        plain_db.register("sales", pa.table({"k": [0] * 50 + [day] + [0] * 50}))
        return plain_db.sql("SELECT count(*) FROM shops WHERE k IN (FROM sales)").partial()

    with pytest.raises(pelton.DataError, match="would not add up"):
        plain_db.merge([part([0, 1, 2], 1), part([0, 1, 2], 2)])
    assert plain_db.finalize([part([0, 1, 1], 1), part([0, 2, 9], 2), part([], 3)]).fetchall() == [(5,)]


def test_joined_columns_of_one_name_are_told_apart(plain_db):
    plain_db.register("t", TRIPS).register("zones", ZONES)
    query = "SELECT sum({}.zone) AS s FROM t LEFT JOIN zones USING (zone)"
    with pytest.raises(pelton.DataError, match="aggregated values"):
        plain_db.merge([plain_db.sql(query.format(table)).partial() for table in ("t", "zones")])
    parts = [plain_db.sql(f"SELECT max({name}.zone) FROM t {name}").partial() for name in "ab"]
    assert plain_db.finalize(parts).fetchall() == [(2,)]


def test_finalized_rows_are_refused(plain_db):
    result = plain_db.finalize(parts_of(plain_db, BY_CITY))
    table = result.to_arrow_table()
    for misuse in (result.partial, lambda: plain_db.merge([result]), lambda: plain_db.finalize(table)):
        with pytest.raises(pelton.ProgrammingError, match="finalized"):
            misuse()
    with pytest.raises(pelton.DataError, match="finalized"):
        pelton.Partial.from_arrow(table)
    with pytest.raises(pelton.DataError, match="can't be read as Arrow"):
        pelton.Partial.from_arrow(table[0])


def test_wrong_arguments(plain_db):
    result = plain_db.sql("SELECT range, count(*) FROM range(5) GROUP BY 1")
    for misuse, message in [
        (lambda: plain_db.merge([]), "nothing to merge"),
        (lambda: plain_db.finalize(iter(())), "nothing to merge"),
        (lambda: plain_db.merge([7]), "not a int"),
        (lambda: plain_db.merge([result.partial()], on_conflict="skip"), "'error' or 'drop'"),
        (lambda: result.partial(label=7), "label must be text"),
        (lambda: result.partial(group_limit=0), "group_limit must be"),
        (lambda: result.partial(trim_to=1.5), "trim_to must be"),
        (lambda: result.partial(trim_to=9), "ORDER BY"),
        (lambda: pelton.Partial.from_arrow([]), "Arrow table"),
    ]:
        with pytest.raises(pelton.ProgrammingError, match=message):
            misuse()


def test_a_partial_keeps_every_group_and_its_shape(db):
    parts = parts_of(db, f"{BY_CITY} LIMIT 1")
    merged = db.merge(parts).to_arrow_table()
    assert merged.schema == parts[0].to_arrow_table().schema
    assert merged.column_names == ["city", "count_star()", "distinct(rider)"]
    assert set(merged["city"].to_pylist()) == set(TRIPS["city"].to_pylist()) and len(merged) == 5
    for city, _, riders in zip(*merged.to_pydict().values(), strict=True):
        own = {row["rider"] for row in TRIPS.to_pylist() if row["city"] == city}
        assert sorted((row["rider"] for row in riders), key=repr) == sorted(own, key=repr)


def test_many_groups_merge_in_parallel():
    query = """SELECT 'visitor number ' || range % 150000 AS v, sum(range) s, count(DISTINCT range % 7) d
               FROM range($first, $end) GROUP BY v"""
    with pelton.connect(workers=2) as db:
        parts = [db.sql(query, {"first": at, "end": at + 200_000}).partial() for at in (0, 200_000)]
        merged = db.finalize(db.merge(parts))
        whole = db.sql(query, {"first": 0, "end": 400_000})
        assert sorted(merged.fetchall()) == sorted(whole.fetchall())
        assert ", 2 tasks]\n    Read stage" in merged.explain(analyze=True)


def test_files_may_differ_in_encoding_and_width(db, tmp_path):
    tables = [
        pa.table({"k": pa.array([1, 2], pa.int8()), "s": ["x", "y"], "v": pa.array([100, -100], pa.int8())}),
        pa.table(
            {
                "k": [2**40, 2],
                "s": pa.array(["y", "z"]).dictionary_encode(),
                "v": pa.array([7, 2**64 - 1], pa.uint64()),
            }
        ),
        pa.table({"k": pa.nulls(1), "s": pa.nulls(1), "v": pa.nulls(1)}),
    ]
    query = """SELECT k, min(s), max(v) + 100, sum(v), sum(v * 0.5), min(v)::HUGEINT, count(DISTINCT s)
               FROM read_parquet(?) GROUP BY k HAVING k IS NULL OR k <> 1000 ORDER BY k"""
    parts = []
    for number, table in enumerate(tables):
        pq.write_table(
            table,
            tmp_path / str(number),
            use_dictionary=bool(number),
            compression=["zstd", "none"][number % 2],
        )
        parts.append(db.sql(query, [tmp_path / str(number)]).partial())
    large = 2**64 - 101
    for given in (parts, parts[::-1], db.merge([db.merge(parts[::2]), parts[1]])):
        assert db.finalize(given).fetchall() == [
            (1, "x", 200, 100, 50, 100, 1),
            (2, "y", large + 200, large, Decimal(large) / 2, -100, 2),
            (2**40, "y", 107, 7, 3.5, 7, 1),
            (None, None, None, None, None, None, 0),
        ]


@pytest.mark.parametrize("count", [0, 3])
@pytest.mark.parametrize("key", ["city", "fare // 10", "()"])
def test_a_part_whose_columns_have_no_type(plain_db, key, count):
    query = f"""SELECT sum(fare), avg(start), max(note), count(DISTINCT day), approx_quantile(tip, 1),
                sum(fare * 2), min(rider + fare), avg(DISTINCT fare + 1) FROM t GROUP BY {key}"""
    untyped = pa.table({name: pa.nulls(count) for name in TRIPS.column_names})
    parts = parts_of(plain_db, query, [untyped, untyped, TRIPS])
    for given in (parts, plain_db.merge(parts[::-1])):
        assert_same_table(plain_db.finalize(given).to_arrow_table(), plain_db.sql(query).to_arrow_table())


def test_keys_that_are_equal_but_spelled_differently(plain_db):
    query = """SELECT x::DOUBLE, y::INTERVAL, count(*) FROM (VALUES (?, ?), ('nan', '1 day')) t(x, y)
               GROUP BY ALL ORDER BY 1"""
    parts = [plain_db.sql(query, values).partial() for values in (["-0.0", "30 days"], ["0", "1 month"])]
    zero, nan = plain_db.finalize(plain_db.merge(parts)).fetchall()
    assert (zero, nan[1:]) == ((0, dt.timedelta(30), 2), (dt.timedelta(1), 2))


def test_an_overflow_in_the_merge_is_an_error(plain_db):
    parts = [plain_db.sql(f"SELECT sum(x) FROM (SELECT {2**127 - 1} x)").partial() for _ in range(2)]
    with pytest.raises(pelton.DataError, match=r'Overflow.*\(column "x"\)'):
        plain_db.finalize(pelton.Partial.from_arrow(plain_db.merge(parts).to_arrow_table())).fetchall()


def test_order_dependent_aggregates_follow_the_inputs(db):
    @db.aggregate
    class digits:
        number: int

        def update(self, value: int) -> None:
            self.number = value

        def merge(self, other) -> None:
            self.number = 10 * self.number + other.number

        def finalize(self) -> int:
            return self.number

    db.sql("SET preserve_order = false")
    query = "SELECT range k, digits(d), any_value(d) FROM range(20000), (SELECT ? d) GROUP BY k"
    parts = {digit: db.sql(query, [digit]).partial() for digit in range(1, 8)}
    for order in ("1234567", "7251643"):
        given = [parts[int(digit)] for digit in order]
        for result in (db.finalize(given), db.finalize(db.merge(given))):
            assert {row[1:] for row in result.fetchall()} == {(int(order), int(order[0]))}


def test_sources_filters_and_spelling_may_differ(plain_db):
    plain_db.register("t", TRIPS)
    one = plain_db.sql("SELECT city, sum(fare) AS s FROM t WHERE paid GROUP BY 1")
    other = plain_db.sql(
        """select r.City, SUM( r.fare ) s from (SELECT a AS city, b AS fare
           FROM (SELECT city, fare FROM t WHERE paid IS NOT TRUE) q(a, b)) r group by all"""
    )
    whole = plain_db.sql("SELECT city, sum(fare) FROM t GROUP BY 1").to_arrow_table()
    assert_same_table(plain_db.finalize([one.partial(), other.partial()]).to_arrow_table(), whole)


@pytest.mark.parametrize(
    ("other", "difference"),
    [
        ("SELECT note, sum(fare * 2) s FROM t GROUP BY 1 LIMIT 5", "keys are note, not city"),
        ("SELECT city, max(fare * 2) s FROM t GROUP BY 1 LIMIT 5", "aggregates are max"),
        ("SELECT city, sum(fare * 3) s FROM t GROUP BY 1 LIMIT 5", r"fare \* 3"),
        ("SELECT city, sum(DISTINCT fare * 2) s FROM t GROUP BY 1 LIMIT 5", "DISTINCT"),
        ("SELECT city, sum(fare * 2) s FROM t GROUP BY 1 LIMIT 6", "finishing steps"),
        ("SELECT city, sum(fare * 2) s FROM t GROUP BY 1 HAVING s > 0 LIMIT 5", "finishing steps"),
        ("SELECT city, sum(fare * 2) z FROM t GROUP BY 1 LIMIT 5", "column names"),
        (
            "SELECT city, sum(fare * 2) s FROM (SELECT city, rider fare FROM t) GROUP BY 1 LIMIT 5",
            "BIGINT, not DOUBLE",
        ),
    ],
)
def test_a_mismatch_is_named(plain_db, other, difference):
    (first,) = parts_of(plain_db, "SELECT city, sum(fare * 2) s FROM t GROUP BY 1 LIMIT 5", [TRIPS])
    with pytest.raises(pelton.DataError, match=f'"odd".*match "part 0".*{difference}'):
        plain_db.merge([first, plain_db.sql(other).partial(label="odd")])


def test_dropped_inputs_stay_visible(plain_db, tmp_path):
    first, second, third = parts_of(plain_db, BY_CITY)
    odd = plain_db.sql("SELECT count(*) FROM t").partial(label="odd")
    missing, junk = str(tmp_path / "missing"), tmp_path / "junk"
    junk.write_text("not Arrow")
    for bad, message in [(odd, "odd"), (first, "counted twice"), (missing, "missing"), (junk, "junk")]:
        with pytest.raises(pelton.DataError, match=message):
            plain_db.merge([plain_db.merge([first, second]), bad])
    with pytest.raises(pelton.DataError, match="every input was left out"):
        plain_db.merge([missing, junk], on_conflict="drop")
    assert not plain_db.merge([first, second], on_conflict="drop").incomplete_merge

    plain_db.merge([junk, first, odd, second, missing, first], on_conflict="drop").save(tmp_path / "kept")
    merged = plain_db.merge([third, tmp_path / "kept"])
    assert merged.incomplete_merge and merged.labels == ["part 2", "part 0", "part 1"]
    assert [name for name, _ in merged.errors] == [
        junk.as_posix(),
        "odd",
        missing.replace(os.sep, "/"),
        "part 0",
    ]
    assert "No such file" in merged.errors[2].message and "incomplete_merge" in repr(merged)
    assert sorted(quietly(plain_db, merged), key=repr) == sorted(
        plain_db.finalize([first, third]).fetchall(), key=repr
    )


def test_group_limit_admits_the_first_groups_whole(db):
    query = db.sql(
        """SELECT 'the key numbered ' || (range * 7 % 300000) k, count(*), count(DISTINCT range // 2)
           FROM range(600000) GROUP BY k"""
    )
    partial = query.partial(group_limit=10)
    assert (
        partial.group_limit_reached and not partial.groups_trimmed and partial.stats.rows_scanned == 600_000
    )
    assert set(quietly(db, partial)) == {(f"the key numbered {7 * n}", 2, 2) for n in range(10)}


def test_trim_to_keeps_the_best_by_the_order(db):
    query = """SELECT range % 50 k, count(DISTINCT range) d, sum(range) s FROM range(1, 511) GROUP BY k
               ORDER BY d DESC, s / 2 LIMIT 1000"""
    partial = db.sql(query).partial(trim_to=12)
    assert (partial.groups_trimmed, partial.group_limit_reached) == (True, False)
    assert quietly(db, partial) == db.sql(query).fetchall()[:12]


def test_trim_to_respects_a_having_that_guards_the_order(plain_db):
    query = """SELECT k FROM (VALUES ('1'), ('1'), ('x'), ('3'), ('3'), ('2'), ('2')) t(k) GROUP BY k
               HAVING count(*) > 1 ORDER BY k::INT DESC NULLS FIRST"""
    assert quietly(plain_db, plain_db.sql(query).partial(trim_to=2)) == [("3",), ("2",)]


def test_flags_are_set_only_by_a_loss_and_are_never_cleared(plain_db, tmp_path):
    whole = plain_db.register("t", TRIPS).sql(BY_CITY).partial(group_limit=5, trim_to=5)
    with warnings.catch_warnings(action="error"):
        assert len(plain_db.finalize(whole).fetchall()) == 5
    plain_db.sql(BY_CITY).partial(group_limit=4).save(tmp_path / "limited")
    trimmed = pickle.loads(pickle.dumps(plain_db.sql(BY_CITY).partial(trim_to=4)))
    merged = plain_db.merge([plain_db.merge([whole, tmp_path / "limited"]), trimmed])
    merged = pelton.Partial.from_arrow(merged.to_arrow_table())
    with pytest.warns(
        pelton.IncompleteResultWarning, match="groups_trimmed and group_limit_reached"
    ) as caught:
        plain_db.finalize(merged)
    assert caught[0].filename == __file__ and not merged.incomplete_merge


def test_statistics_and_traces_travel(plain_db, tmp_path):
    parts = []
    for day, count in ((1, 10), (2, 20)):
        pq.write_table(pa.table({"x": range(count)}), path := tmp_path / f"{day}.parquet")
        os.utime(path, (day * 1000, day * 1000))
        parts.append(plain_db.sql("SELECT sum(x) FROM read_parquet(?)", [path]).partial(label=str(day)))
    plain_db.merge(parts).save(tmp_path / "both")
    both = pelton.Partial.load(tmp_path / "both")
    one, other = (part.stats.as_dict() for part in parts)
    assert both.stats.as_dict() == {
        name: rule(one[name], other[name]) for name, (rule, _) in DECLARATIONS.items()
    }
    assert both.trace == {"1": (10, parts[0].trace["1"].seconds), "2": (20, parts[1].trace["2"].seconds)}
    result = plain_db.finalize(both)
    assert result.fetchall() == result.fetchall() == [(235,)]
    assert (result.stats.rows_scanned, result.stats.freshness.timestamp()) == (30, 1000)


@pytest.mark.parametrize("change", ["rewritten", "touched", "removed", "joined"])
@pytest.mark.parametrize("source", ["'day/*.parquet'", "inner_result"])
def test_staleness(plain_db, tmp_path, monkeypatch, change, source):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "day").mkdir()
    pq.write_table(pa.table({"x": [1]}), path := tmp_path / "day" / "a.parquet")
    plain_db.register("inner_result", plain_db.sql("FROM 'day'"))
    plain_db.sql(f"SELECT sum(x) FROM {source}").partial().save("state")
    partial = pelton.Partial.load("state")
    monkeypatch.chdir("/")
    assert partial.inputs == [(path.as_posix(), path.stat().st_size, path.stat().st_mtime_ns)]
    assert not partial.is_stale()
    {
        "rewritten": lambda: pq.write_table(pa.table({"x": [1, 2]}), path),
        "touched": lambda: os.utime(path, (5, 5)),
        "removed": path.unlink,
        "joined": lambda: pq.write_table(pa.table({"x": [2]}), path.with_name("b.parquet")),
    }[change]()
    assert partial.is_stale()


def test_a_stream_is_read_once(plain_db):
    for options in ({}, {"group_limit": 9}):
        plain_db.register("t", TRIPS.to_reader(max_chunksize=50))
        got = plain_db.finalize(plain_db.sql(BY_CITY).partial(**options)).to_arrow_table()
        assert_same_table(got, plain_db.register("t", TRIPS).sql(BY_CITY).to_arrow_table())


def test_python_functions_are_needed_only_where_they_run(plain_db):
    register_aggregates(plain_db)
    plain_db.create_function("before", lambda x: x + 1, ["DOUBLE"], "DOUBLE")
    plain_db.create_function("after", lambda x: -x, ["DOUBLE"], "DOUBLE")
    query = "SELECT after(round(geomean(before(fare)))) FROM t"
    parts, want = parts_of(plain_db, query), plain_db.register("t", TRIPS).sql(query).fetchall()
    with pelton.connect(workers=1) as other:
        with pytest.raises(pelton.ProgrammingError, match='"geomean", which is not registered'):
            other.merge(parts, on_conflict="drop")
        other.aggregate(geomean)
        merged = other.merge(parts)
        with pytest.raises(pelton.ProgrammingError, match='"after", which is not registered'):
            other.finalize(merged)
        other.create_function("after", lambda x: -x, ["DOUBLE"], "DOUBLE")
        other.create_function("round", lambda x: 0.0, ["DOUBLE"], "DOUBLE")
        assert other.finalize(merged).fetchall() == want


@pytest.mark.parametrize("annotations", [{"weight": float}, {"count": float}])
def test_an_aggregate_with_other_fields_is_refused(plain_db, annotations):
    register_aggregates(plain_db)
    parts = parts_of(plain_db, "SELECT geomean(fare + 1) FROM t")
    plain_db.aggregate(type("geomean", (geomean,), {"__annotations__": annotations}))
    with pytest.raises(pelton.DataError, match=r"geomean.* has the fields \(log_sum DOUBLE, count BIGINT"):
        plain_db.finalize(parts)


def test_fields_of_one_struct_are_told_apart(plain_db):
    query = "SELECT sum(s.{}) AS total FROM (SELECT {{'a': range, 'b': -range}} AS s FROM range(3))"
    with pytest.raises(pelton.DataError, match=r"sum\(b\), not sum\(a\)"):
        plain_db.merge([plain_db.sql(query.format(field)).partial() for field in "ab"])


def test_a_count_of_one_tables_rows(plain_db):
    query = "SELECT count(l.*), count(r.*) FROM range({}) l LEFT JOIN range(3) r USING (range)"
    parts = [plain_db.sql(query.format(rows)).partial() for rows in (1, 5)]
    assert plain_db.finalize(parts).fetchall() == [(6, 4)]
