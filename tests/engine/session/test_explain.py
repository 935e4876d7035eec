"""What EXPLAIN ANALYZE measures and says, and the forms that a plan takes."""

import json
import re
import time
from html.parser import HTMLParser

import pyarrow as pa
import pytest

import pelton

JOINED = "SELECT a.range % 7 AS k, count(*) FROM range(90000) a JOIN range(300) b USING (range) GROUP BY k"
HOSTILE = [
    "</div></style><script>alert(1)</script>",
    '"><img src=x onerror=alert(1)>',
    "' onmouseover='alert(1) &amp; <!--",
    "שלום עולם <b>",
    '" onclick="' + "<i>" * 2000,
]


def drawn(db, sql, *, analyze):
    return db.sql(f"EXPLAIN {'ANALYZE' * analyze} {sql}")._repr_mimebundle_().values()


def profile(db, sql):
    plan = json.loads(db.sql(sql).explain("analyze", "json"))
    steps = [s for stage in plan["stages"] for own in (*stage["pipelines"], [stage["sink"]]) for s in own]
    return plan, steps


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text, self.depth, self.deepest = set(), set(), "", 0, 0
        self.feed(html)
        assert self.depth == 0

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}
        self.depth += 1
        self.deepest = max(self.depth, self.deepest)

    def handle_endtag(self, tag):
        self.depth -= 1

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("options", [{}, {"remote": True, "concurrency": 1}])
@pytest.mark.parametrize("strategy", ["disabled", "always"])
def test_the_slow_operator_leads(strategy, options):
    with pelton.connect(workers=2, executor="threads", scan_shuffle_strategy=strategy) as db:

        @db.function(**options)
        def nap(x: int) -> int:
            time.sleep(0.1)
            return x

        sql = "SELECT sum(nap(range)) FROM range(50) WHERE range % 10 = 0"
        db.sql(sql).fetchall()
        plan, steps = profile(db, sql)
    assert re.search(r"%.* ms  computing nap\(range\) \(Project in stage 1\)", plan["summary"][1])
    assert 0.2 < sum(step["seconds"] for step in steps) <= plan["seconds"]


def test_a_column_that_is_read_late_counts_for_its_scan(plain_db, monkeypatch):
    from pelton.kernels.arrow import arrays

    plain_db.register("t", pa.table({"x": range(100)})).sql("SELECT sum(x + 1) FROM t").fetchall()
    convert = arrays.from_arrow
    monkeypatch.setattr(arrays, "from_arrow", lambda *given: time.sleep(0.3) or convert(*given))
    assert "reading t (Scan in stage 1)" in profile(plain_db, "SELECT sum(x + 1) FROM t")[0]["summary"][1]


@pytest.mark.parametrize(
    ("sql", "names"),
    [
        ("SELECT hash(range) AS h FROM range(6000000) ORDER BY h", {"Sort"}),
        ("SELECT count(*) FROM (SELECT DISTINCT hash(range) FROM range(6000000))", {"Aggregate"}),
        (
            "SELECT count(*) FROM range(5000000) a(x) JOIN range(5000001) b(y) ON hash(x) = hash(y)",
            None,
        ),
    ],
)
def test_the_operator_that_spilled_is_named(sql, names):
    names = names or {"Build", "Probe"}
    with pelton.connect(workers=1, memory_limit="48MB") as db:
        plan, steps = profile(db, sql)
    assert {step["name"] for step in steps if step["spilled_bytes"]} == names
    assert sum(step["spilled_bytes"] for step in steps) == plan["stats"]["spilled_bytes"]
    assert set(re.findall(r"MB for .*\((\w+) in stage", "\n".join(plan["summary"]))) == names


def test_decisions_that_changed_nothing_are_left_out(plain_db):
    result = plain_db.sql("SELECT range % 9 AS k, count(*) FROM range(300000) GROUP BY k ORDER BY k LIMIT 2")
    idle = "No exchange|Parallelism factor|Can't stop early|Partial aggregation|spilled"
    assert len(re.findall(idle, result.explain())) == 3
    assert re.findall(idle, result.explain(analyze=True)) == []


def test_computed_keys_are_named_as_they_were_written(plain_db):
    sql = "SELECT a % 7 FROM range(90) t(a) JOIN range(30) u(b) ON a + 1 = b GROUP BY 1 ORDER BY 1"
    outline = plain_db.sql(sql)._described(True, "text").outline
    activities = "\n".join(step.activity for stage in outline.stages for step in stage.steps)
    for words in (r"joining on \S+ \+ 1", r"grouping by \S+ % 7", r"sorting by \S+ % 7"):
        assert re.search(words, activities)


def test_a_recursion_counts_all_its_rounds(plain_db):
    sql = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 50) FROM r"
    assert [step["rows"] for step in profile(plain_db, sql)[1] if step["name"] == "Filter"] == [49]


def test_the_text_and_the_drawing_describe_one_run(plain_db):
    result = plain_db.sql(f"EXPLAIN ANALYZE {JOINED}")
    text, html = result._repr_mimebundle_().values()
    shown = Page(html).text
    figures = re.findall(r"\[([\d,]+ rows?(?: in)?)\]  ([\d,.]+ ms)", text)
    assert len(figures) == html.count('class="pp-box') > 5
    assert all(rows + took in shown for rows, took in figures)
    assert text.partition("\n\n")[0] in shown
    assert f"rows_scanned={result.stats.rows_scanned}" in text


def test_a_plan_that_has_not_run_is_drawn_without_figures(plain_db):
    result = plain_db.sql(f"EXPLAIN {JOINED}")
    html = result._repr_html_()
    assert (f"{result}\n", result.stats.rows_scanned) == (plain_db.sql(JOINED).explain(), 0)
    assert "Probe" in html and not re.search(r"\d rows|not run|took", html)


@pytest.mark.parametrize("text", HOSTILE, ids=range(len(HOSTILE)))
def test_names_and_literals_stay_text(plain_db, text):
    text += "\x1b[2J\u202e\x07"
    name, literal = '"' + text.replace('"', '""') + '"', "'" + text.replace("'", "''") + "'"
    plain_db.register(text, pa.table({text: ["a"]})).create_function(text, str.upper, ["VARCHAR"], "VARCHAR")
    sql = f"SELECT {name}({name}), count(*) FROM {name} WHERE {name} <> {literal} GROUP BY {name}"
    plain, html = drawn(plain_db, sql, analyze=True)
    page = Page(html)
    assert page.tags <= {"div", "style", "b", "span", "bdi"} and html.count("<style") == 1
    assert page.attributes <= {"class", "dir", "style", "title"}
    assert text[:12] in page.text
    assert (plain + html).replace("\n", "").isprintable()


@pytest.mark.parametrize("format", ["text", "json", "html"])
def test_keys_in_urls_are_masked(plain_db, format):
    sql = "FROM range(5) WHERE range::VARCHAR <> 's3://id:hunter2@bucket/a'"
    text = plain_db.sql(sql).explain(type="analyze", format=format)
    assert "***@bucket" in text and "hunter2" not in text


def test_a_deep_plan_is_drawn_whole_and_shallow(plain_db):
    sql = "SELECT 1 AS x"
    for _ in range(40):
        sql = f"SELECT max(x) AS x FROM (SELECT range AS x FROM range(3) UNION ALL {sql})"
    text, html = drawn(plain_db, sql, analyze=False)
    assert html.count("<b>Aggregate") == text.count("Aggregate") == 40
    assert Page(html).deepest < 30


@pytest.mark.parametrize(
    ("options", "analyze", "format"),
    [
        ("(FORMAT json)", False, "json"),
        ("(format 'HTML', analyse)", True, "html"),
        ("ANALYZE (FORMAT default)", True, "text"),
        ("(ANALYZE true)", True, "text"),
    ],
)
def test_options(plain_db, options, analyze, format):
    key, text = plain_db.sql(f"EXPLAIN {options} (SELECT 1)").fetchone()
    assert key == ("analyzed_plan" if analyze else "physical_plan")
    assert ("The query took" in text, text[0]) == (analyze, {"json": "{", "html": "<", "text": "T"}[format])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("FORMAT xml", "text, json and html"),
        ("FORMAT", "text, json and html"),
        ("FORMAT json, FORMAT text", "only one"),
        ("VERBOSE", "other than ANALYZE and FORMAT"),
        ("ANALYZE false", "leaving it out"),
    ],
)
def test_bad_options(plain_db, options, message):
    with pytest.raises(pelton.Error, match=message):
        plain_db.sql(f"EXPLAIN ({options}) SELECT 1")


def test_a_change_is_analyzed_as_json(plain_db):
    plain_db.sql("CREATE TABLE t AS FROM range(5)")
    key, text = plain_db.sql("EXPLAIN (ANALYZE, FORMAT json) DELETE FROM t WHERE range > 2").fetchone()
    assert (key, json.loads(text)["stages"][0]["sink"]["rows"]) == ("analyzed_plan", 2)
    assert plain_db.sql("SELECT count(*) FROM t").fetchone() == (3,)


def test_an_analyzed_change_is_drawn_and_made_once(plain_db):
    plain_db.sql("CREATE TABLE t (n BIGINT)")
    result = plain_db.sql("EXPLAIN ANALYZE INSERT INTO t FROM range(5)")
    assert "5 rows" in Page(result._repr_html_()).text and repr(result).startswith("The query took")
    assert plain_db.sql("SELECT count(*) FROM t").fetchone() == (5,)


@pytest.mark.parametrize(("format", "kinds"), [("text", {"plain", "html"}), ("json", {"plain"})])
def test_a_notebook_runs_the_query_once(plain_db, format, kinds, monkeypatch):
    from IPython.core.formatters import DisplayFormatter

    monkeypatch.setattr("IPython.get_ipython", object)
    calls = []
    plain_db.create_function("note", lambda n: calls.append(n) or n, [int], int)
    shown, _ = DisplayFormatter().format(plain_db.sql(f"EXPLAIN (ANALYZE, FORMAT {format}) SELECT note(7)"))
    assert (shown.keys(), calls) == ({f"text/{kind}" for kind in kinds}, [7])
    shown, _ = DisplayFormatter().format(plain_db.sql("SELECT 1").explain(format=format))
    assert shown.keys() == {f"text/{kind}" for kind in kinds} and "\n" in shown["text/plain"]


@pytest.mark.parametrize(
    ("format", "error"),
    [
        ("x", pelton.InvalidInputException),
        ("", pelton.InvalidInputException),
        ("yaml", pelton.NotSupportedError),
    ],
)
def test_explain_checks_its_format(plain_db, format, error):
    with pytest.raises(error, match="text, json and html"):
        plain_db.sql("SELECT 1").explain(format=format)
