"""A merge refuses parts that would not add up, and takes those that would."""

import functools
import shutil
from contextlib import suppress

import pandas as pd
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest

import pelton


class Rows(pelton.Source):
    def __init__(self, table):
        self.schema, self._table = table.schema, table

    def splits(self):
        return [0]

    def read(self, split, columns):
        return self._table.select(columns).to_batches()


KINDS = {
    "arrow": lambda table: table,
    "pandas": lambda table: table.to_pandas(),
    "stream": lambda table: table.to_reader(max_chunksize=300_000),
    "dataset": pyarrow.dataset.dataset,
    "source": Rows,
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("days")
    for day in (1, 2, 3):
        pq.write_table(pa.table({"k": [0, 1], "x": [day, 10 * day], "y": [5, 5]}), folder / f"{day}.parquet")
    pq.write_table(pa.table({"k": [0, 1], "name": ["a", "b"]}), folder / "shops.parquet")
    (folder / "fixed.csv").write_text("k,x,y\n0,100,1\n")
    with suppress(OSError):  # On Windows, a link needs a privilege.
        (folder / "link.parquet").symlink_to(folder / "1.parquet")
    return folder


@pytest.fixture(autouse=True)
def _in_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)


def total(db, *queries):
    return sorted(db.finalize([db.sql(query).partial() for query in queries]).fetchall())


@pytest.mark.parametrize(
    "sources",
    [
        ("'1.parquet'", "'./1.parquet' AS other"),
        pytest.param(("'1.parquet'", "'link.parquet'"), marks=pytest.mark.posix("links")),
        ("'[12].parquet'", "read_parquet(['3.parquet', '1.parquet'])"),
        ("'1.parquet' WHERE x > 0", "(FROM '1.parquet') WHERE x > 0"),
        ("'1.parquet' JOIN 'shops.parquet' USING (k)",) * 2,
        ("'shops.parquet' JOIN '1.parquet' USING (k), range(2)",) * 2,
        ("(FROM '1.parquet' UNION ALL FROM '2.parquet')", "'1.parquet'"),
    ],
)
def test_file_is_not_counted_twice(plain_db, sources):
    with pytest.raises(pelton.DataError, match=r"(1|shops)\.parquet\" would be counted twice"):
        total(plain_db, *(f"SELECT sum(x) FROM {source}" for source in sources))


def test_file_may_be_read_twice_for_other_rows_or_under_labels(plain_db):
    query = "SELECT sum(x) FROM '{}.parquet' JOIN 'shops.parquet' USING (k) WHERE k IN ({})"
    many = ", ".join(map(str, range(-20, 0)))
    assert total(
        plain_db, *(query.format(*each) for each in [(1, f"{many}, 0"), (1, f"{many}, 1"), (2, 1)])
    ) == [(31,)]
    assert total(plain_db, query.format(1, 0), query.format(2, 0)) == [(3,)]
    parts = [plain_db.sql(query.format(1, 0)).partial(label=label) for label in "ab"]
    assert plain_db.finalize(parts).fetchall() == [(2,)]


def test_repeat_is_found_within_saved_and_merged_parts(plain_db, tmp_path):
    def part(day):
        return plain_db.sql(f"SELECT sum(x) FROM '{day}.parquet'").partial()

    plain_db.merge([part(1), part(2)]).save(tmp_path / "both.partial")
    with pytest.raises(pelton.DataError, match=r"2\.parquet.*both\.partial"):
        plain_db.merge([tmp_path / "both.partial", part(3), part(2)])
    merged = plain_db.merge([tmp_path / "both.partial", part(2), part(3)], on_conflict="drop")
    assert len(merged.errors) == 1 and merged.incomplete_merge


def test_file_that_was_rewritten_is_new(plain_db, tmp_path):
    parts = []
    for day in (1, 2):
        shutil.copy(f"{day}.parquet", tmp_path / "today.parquet")
        parts.append(
            plain_db.sql("SELECT sum(x) FROM read_parquet(?)", [str(tmp_path / "today.parquet")]).partial()
        )
    assert plain_db.finalize(parts).fetchall() == [(33,)]


def in_zones(query, zones=("UTC", "Asia/Tokyo")):
    moments = pa.table({"t": pa.array([84_600, 90_000], pa.timestamp("s", "UTC")), "s": ["1970-01-01"] * 2})
    parts = []
    for zone in zones:
        with pelton.connect(workers=1, TimeZone=zone) as db:
            parts.append(db.register("m", moments).sql(query).partial())
    return parts


@pytest.mark.parametrize(
    "query",
    [
        "SELECT t::DATE, count(*) FROM m GROUP BY 1",
        "SELECT date_trunc('day', t), count(*) FROM m GROUP BY 1",
        "SELECT sum(hour(t)) FROM m",
        "SELECT max(s::TIMESTAMPTZ) FROM m",
        "SELECT count(*) FILTER (t > '1970-01-02') FROM m",
        "SELECT string_agg(t) FROM m",
        "SELECT max([t]::VARCHAR) FROM m",
        "SELECT max(list_transform([t], lambda v: day(v))) FROM m",
        "WITH d AS (SELECT strftime(t, '%d') AS day FROM m) SELECT DISTINCT day FROM d",
        "SELECT n, count(*) FROM m JOIN range(24) h(n) ON n = hour(t) GROUP BY n",
    ],
)
def test_parts_of_two_time_zones_are_refused(plain_db, query):
    with pytest.raises(pelton.DataError, match=r"another time zone"):
        plain_db.merge(in_zones(query))
    assert len(plain_db.merge(in_zones(query, ("UTC", "Etc/UTC"))).labels) == 2


@pytest.mark.parametrize(
    "query",
    [
        "SELECT t, count(*) FROM m GROUP BY 1",
        "SELECT max(t), sum(epoch(t)), min(s::TIMESTAMP) FROM m",
        "SELECT hour(max(t)) FROM m WHERE t::DATE < '2000-01-01'",
        "SELECT count(*) FILTER (t > '1970-01-02 00:00:00+00') FROM m",
        "SELECT DISTINCT day FROM (SELECT (t AT TIME ZONE 'UTC')::DATE AS day FROM m)",
    ],
)
def test_time_zone_that_no_key_or_value_reads_may_differ(plain_db, query):
    mixed, same = (plain_db.finalize(in_zones(query, ("UTC", zone))) for zone in ("Asia/Tokyo", "UTC"))
    assert sorted(mixed.fetchall()) == sorted(same.fetchall())


FORMS = {
    "cte": "WITH t AS (SELECT k, {} AS v FROM '{}.parquet') SELECT k, sum(v + 1) FROM t GROUP BY k",
    "key": "SELECT v, count(*) FROM (FROM (SELECT {} AS v FROM '{}.parquet') WHERE true) GROUP BY v",
    "view": "CREATE OR REPLACE VIEW t AS SELECT {} AS v FROM '{}.parquet'; SELECT sum(v) FROM t",
    "shared": "WITH t AS MATERIALIZED (SELECT {} AS v FROM '{}.parquet') SELECT max(v) FROM t",
    "union": "SELECT sum(v) FROM (SELECT {0} AS v FROM '{1}.parquet' UNION ALL SELECT range FROM range({1}))",
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "formulas",
    [
        ("x", "x // 100"),
        ("x", "y"),
        ("(x + y) * k", "x + y * k"),
        ("x * 2", "x * 3"),
        ("x * (FROM range(9) WHERE range = 2)", "x * (FROM range(9) WHERE range = 3)"),
        ("(k IN (FROM range(9) WHERE range > 0))::INT", "(k IN (FROM range(9) WHERE range < 1))::INT"),
        ("list_transform([x], lambda e: e + 1)[1]", "list_transform([x], lambda e: e + 2)[1]"),
        ("(SELECT max(range) FROM range(3)) + x", "(SELECT min(range) FROM range(3)) + x"),
    ],
)
def test_formula_that_differs_beneath_is_refused(plain_db, form, formulas):
    with pytest.raises(pelton.DataError, match=r"formula of .* differs"):
        total(plain_db, *(FORMS[form].format(formula, day) for day, formula in enumerate(formulas, 1)))
    assert total(plain_db, *(FORMS[form].format(formulas[1], day) for day in (1, 2)))


def test_formula_within_a_result_that_is_read_as_a_table(plain_db):
    def part(formula, day):
        plain_db.register("t", plain_db.sql(f"SELECT {formula} AS v FROM '{day}.parquet'"))
        return plain_db.sql("SELECT sum(v) FROM t").partial()

    assert plain_db.finalize([part("x * 2", 1), part("X*2", 2)]).fetchall() == [(66,)]
    with pytest.raises(pelton.DataError, match=r"\(x \* 3\) for \(x \* 2\)"):
        plain_db.merge([part("x * 2", 1), part("x * 3", 2)])


def test_constants_may_tag_parts_and_stand_in_for_columns(plain_db):
    query = "SELECT day, sum(y) FROM (SELECT {} AS day, {} AS y FROM {}) GROUP BY day"
    plain_db.register("narrow", pa.table({"y": pa.array([7], pa.int8())}))
    parts = [(1, "y", "'1.parquet'"), (2, 0, "'2.parquet'"), (3, "NULL", "'3.parquet'"), (4, "y", "narrow")]
    assert total(plain_db, *(query.format(*part) for part in parts)) == [(1, 10), (2, 0), (3, None), (4, 7)]
    query = "SELECT sum(x * rate) FROM (SELECT x, {0} AS rate FROM '{0}.parquet')"
    with pytest.raises(pelton.DataError, match="with 2 for 1"):
        total(plain_db, query.format(1), query.format(2))


@pytest.mark.parametrize("kind", KINDS)
def test_split_lookup_is_refused_whatever_the_other_table_is(plain_db, kind):
    shops = pa.table({"k": range(1_100_000)})

    def part(rows, day):
        plain_db.register("shops", KINDS[kind](rows))
        return plain_db.sql(f"SELECT count(*) FROM shops LEFT JOIN '{day}.parquet' USING (k)").partial()

    shuffled = pa.concat_tables([shops[777:], shops[:777]])
    with pytest.raises(pelton.DataError, match="would not add up"):
        plain_db.merge([part(shops, 1), part(shuffled, 2)])
    days = (1, 1) if kind == "source" else (1, 2)
    assert plain_db.finalize([*map(part, (shops[:500], shops[500:1000]), days)]).fetchall() == [(1000,)]


@pytest.mark.parametrize("kind", KINDS)
def test_fixed_table_of_a_union_is_refused(plain_db, kind):
    def part(day, x):
        plain_db.register("fixed", KINDS[kind](pa.table({"x": [x]})))
        return plain_db.sql(
            f"SELECT sum(x) FROM (SELECT x FROM '{day}.parquet' UNION ALL FROM fixed)"
        ).partial()

    with pytest.raises(pelton.DataError, match=r'"fixed" (are|may be) in the UNION ALL of both'):
        plain_db.merge([part(1, 100), part(2, 100)])
    if kind != "source":
        assert plain_db.finalize([part(1, 100), part(2, 200)]).fetchall() == [(333,)]


def test_fixed_file_of_a_union_is_refused_under_labels_too(plain_db):
    query = (
        "SELECT sum(x) FROM (FROM '{}.parquet' UNION ALL FROM 'fixed.csv') JOIN 'shops.parquet' USING (k) {}"
    )

    def parts(condition):
        return [
            plain_db.sql(query.format(day, condition.format(day))).partial(label=str(day)) for day in (1, 2)
        ]

    with pytest.raises(pelton.DataError, match=r"fixed\.csv.* UNION ALL"):
        plain_db.merge(parts(""))
    assert plain_db.finalize(parts("WHERE k = {} - 1")).fetchall() == [(121,)]


def test_fixed_table_does_no_harm_to_a_union_of_distinct_rows(plain_db):
    query = "SELECT x FROM '{}.parquet' UNION SELECT x FROM 'fixed.csv'"
    assert total(plain_db, query.format(1), query.format(2)) == [(1,), (2,), (10,), (20,), (100,)]


def test_frame_with_odd_columns_can_be_told_from_another(plain_db):
    def part(n):
        plain_db.register(
            "f",
            pd.DataFrame({"k": [n], "c": pd.Categorical(["a"]), "l": [[n]], "s": ["\ud800"]}, dtype=object),
        )
        return plain_db.sql("SELECT count(*) FROM f JOIN 'shops.parquet' USING (k)").partial()

    assert plain_db.finalize([part(0), part(1)]).fetchall() == [(2,)]


def test_glob_names_the_parts(plain_db, tmp_path):
    for day in (2, 1, 3):
        part = plain_db.sql(f"SELECT list(x) FROM '{day}.parquet'").partial(label=str(day))
        (tmp_path / str(day // 3)).mkdir(exist_ok=True)
        part.save(tmp_path / str(day // 3) / f"[{day}].partial")
    assert plain_db.finalize(tmp_path / "**" / "*.partial").fetchall() == [([1, 10, 2, 20, 3, 30],)]
    assert plain_db.merge([tmp_path / "1" / "[3].partial", f"{tmp_path}/0/*"]).labels == ["3", "1", "2"]
    with pytest.raises(pelton.DataError, match=r"\*\.none"):
        plain_db.merge(tmp_path / "*.none")


def scaled_by(rate):
    def scaled(x: int) -> float:
        return x * rate

    return scaled


def annotated(x: "int") -> "float":
    """Neither its name nor this matters."""
    return x * RATE + _fee(x)  # Nor this.


def bare(x: int) -> float:
    return x * RATE + _fee(x)


def _fee(x):
    return FEES.get(x, 0)


RATE, FEES = 2, {}


def part_with(db, function, day):
    with suppress(pelton.InvalidInputException):
        db.remove_function("f")
    db.create_function("f", function, ["BIGINT"], "DOUBLE")
    return db.sql(f"WITH t AS (SELECT f(x) AS v FROM '{day}.parquet') SELECT sum(v) FROM t").partial()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (scaled_by(2), scaled_by(3)),
        (scaled_by(2), bare),
        (lambda x: x + 1.0, lambda x: x + 2.0),
        (functools.partial(lambda x, by: x / by, by=2), functools.partial(lambda x, by: x / by, by=4)),
    ],
)
def test_python_function_that_has_changed_is_refused(plain_db, before, after):
    with pytest.raises(pelton.DataError, match='Python function "f" differ'):
        plain_db.merge([part_with(plain_db, before, 1), part_with(plain_db, after, 2)])
    assert len(plain_db.merge([part_with(plain_db, after, day) for day in (1, 2)]).labels) == 2


def test_function_is_known_by_its_helpers_and_constants_but_not_its_lookups(plain_db, monkeypatch):
    first = part_with(plain_db, annotated, 1)
    monkeypatch.setitem(FEES, 2, 100)
    assert plain_db.finalize([first, part_with(plain_db, bare, 2)]).fetchall() == [(166,)]
    for name, value in [("RATE", 3), ("_fee", lambda x: 1)]:
        with monkeypatch.context() as patch, pytest.raises(pelton.DataError, match="differ"):
            patch.setitem(globals(), name, value)
            plain_db.merge([first, part_with(plain_db, bare, 2)])
