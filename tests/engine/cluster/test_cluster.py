"""On a Dask cluster, queries give the same answers, and their work and data are spread."""

import os
import random
import shutil
import threading
import zoneinfo
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
import random_queries
import tpch_data
from agreement_scripts import SCRIPTS, assert_script_agrees
from analyst_generator import AnalystGenerator
from clusters import AS_IF_LARGE, TablesInFiles, assert_nothing_is_left, cluster_client, in_a_file
from failures import Failures
from graph_oracle import Expected, skewed_edges
from oracle import assert_same_answer, assert_same_table
from partial_samples import (
    APPROXIMATE_CALLS,
    EXACT_CALLS,
    ORDERED_CALLS,
    STATISTICAL_CALLS,
    USER_CALLS,
    register_aggregates,
    rows,
)
from query_generator import QueryGenerator, table_definitions
from s3_server import bucket, s3, server, url  # noqa: F401  Fixtures.
from sample_source import Tickets
from state_samples import assert_aggregates_agree, assert_windows_agree, register, trades

import pelton
from pelton.io.commit import store as store_commit

slow = pytest.mark.slow
COUNT = 30_000


@pytest.fixture(scope="module")
def client():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        with cluster_client(3) as client:
            yield client


@pytest.fixture
def db(client):
    with pelton.connect(executor=client, fusion="never") as connection:
        yield connection
    assert_nothing_is_left(client)


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")
    sales = f"""
        SELECT i AS id, nullif(i * 7919 % 5003, 7) AS shop, i % 4 AS till,
            'a sale, with the number ' || i AS note
        FROM range({COUNT}) t(i)"""
    shops = "SELECT nullif(i * 2, 8) AS shop, 'shop ' || i % 11 AS name FROM range(3000) t(i)"
    made = {name: duckdb.sql(sql).to_arrow_table() for name, sql in {"sales": sales, "shops": shops}.items()}
    return {name: in_a_file(table, folder, row_groups=6) for name, table in made.items()}


def test_stored_table_is_read_by_the_workers(client, tables, tmp_path):
    with pelton.connect(
        tmp_path / "shop", executor=client, fusion="never", **AS_IF_LARGE | {"cluster_task_rows": 9000}
    ) as db:
        db.sql("CREATE TABLE sales AS FROM ?", [tables["sales"]])
        db.sql("ALTER TABLE sales ADD PRIMARY KEY (id); DELETE FROM sales WHERE till = 1")
        db.sql("INSERT OR REPLACE INTO sales (id, till) VALUES (0, 9), (1, 9)")
        result = db.sql(
            "SELECT till, count(*) FROM ? WHERE till > 0 GROUP BY 1 ORDER BY 1",
            [tmp_path / "shop/main/sales"],
        )
        assert result.fetchall() == [(2, COUNT // 4), (3, COUNT // 4), (9, 2)]
        assert "Runs on every worker" in result.explain().partition("Stage 2")[0]


@pytest.fixture
def shop_db(db, tables):
    for name, path in tables.items():
        db.register(name, path)
    return db


def ran(db, sql):
    result = db.sql(sql)
    return result.fetchall(), result.stats


@pytest.mark.parametrize(
    ("sql", "said"),
    [
        ("SELECT till, count(*), max(note) FROM sales GROUP BY 1 ORDER BY 1", "Gather of partial states"),
        ("SELECT shop, count(DISTINCT till) FROM sales GROUP BY 1 ORDER BY 1", "Hash exchange of partial"),
        ("SELECT id, name FROM sales JOIN shops USING (shop) WHERE name < 'shop 1' ORDER BY 1", "Broadcast"),
        ("FROM sales FULL JOIN shops USING (shop) ORDER BY ALL", "Hash exchange by shop"),
        ("SELECT id, shop NOT IN (SELECT shop + 1 FROM shops) FROM sales ORDER BY 1", "Broadcast"),
        ("FROM sales ORDER BY shop DESC NULLS FIRST, note", "Range exchange by shop DESC"),
        ("FROM sales ORDER BY note LIMIT 5 OFFSET 3", "as one task, since it picks the best of each task's"),
        ("SELECT id, rank() OVER (PARTITION BY shop ORDER BY till) FROM sales ORDER BY 1", "Hash exchange"),
        ("SELECT sum(till) OVER (ORDER BY id) FROM sales", "as one task, since a window has no PARTITION BY"),
        ("SELECT id FROM sales WHERE till = 1 UNION ALL SELECT shop FROM shops", "Runs on every worker"),
        (
            """WITH RECURSIVE r(n) AS (
                SELECT 2::BIGINT UNION SELECT shop * 2 FROM r JOIN shops ON shop = n) FROM r ORDER BY 1""",
            "as one task, since a recursive CTE runs round by round",
        ),
    ],
)
def test_each_kind_of_exchange(db, tables, sql, said):
    db.sql("SET cluster_task_rows = 5000; SET cluster_broadcast_size = '1MB'")
    assert_same_answer(db, sql, tables, ordered=True)
    assert said in db.sql(sql).explain()


@slow
@pytest.mark.parametrize(
    "condition",
    [
        "to_days(a.shop::INT * 30) = to_months(b.shop::INT)",
        "a.shop * -0.0::DOUBLE = b.shop * 0.0::DOUBLE AND a.shop < 9",
        "a.shop::INT = b.shop::DECIMAL(20, 1)",
        "[a.name, NULL] = [b.name, NULL]",
        "nullif(a.name, 'shop 1') IS NOT DISTINCT FROM nullif(b.name, 'shop 2')",
    ],
)
def test_keys_that_are_equal_meet_in_one_task(db, tables, condition):
    sql = f"SELECT count(*), sum(a.shop - b.shop) FROM shops a JOIN shops b ON {condition}"
    db.sql("SET cluster_broadcast_size = 0")
    assert_same_answer(db, sql, tables)
    assert "Hash exchange by" in db.sql(sql).explain()


def test_cost_chooses_between_broadcasting_and_dividing(shop_db):
    small, large = (
        f"SELECT count(*), max(b.shop) FROM sales a JOIN {other} b ON a.id = b.{key}"
        for other, key in [("shops", "shop"), ("sales", "id")]
    )
    assert "Hash exchange by" not in shop_db.sql(small).explain()
    assert "Hash exchange by" in shop_db.sql(large).explain()
    shop_db.sql("SET cluster_broadcast_size = 0")
    assert "Hash exchange by" in shop_db.sql(small).explain()


def test_rows_go_between_workers_and_not_through_the_caller(shop_db):
    query = shop_db.sql("SELECT count(*), max(a.note || b.note) FROM sales a JOIN sales b USING (id)")
    analysis = query.explain(analyze=True)
    assert "on the busiest of 3 workers" in analysis
    assert query.fetchall()[0][0] == COUNT
    stats = query.stats
    assert (stats.rows_scanned, stats.workers_used, stats.retries) == (2 * COUNT, 3, 0)
    assert stats.client_bytes < stats.network_bytes / 100 < stats.exchanged_bytes / 100


def test_statistics_are_those_of_a_local_run(shop_db, tables):
    sql = "SELECT max(note) FROM sales WHERE id >= 10000"
    with pelton.connect(workers=1) as local:
        wanted = ran(local.register("sales", tables["sales"]), sql)[1].as_dict()
    given = ran(shop_db, sql)[1].as_dict()
    names = ["rows_scanned", "bytes_scanned", "splits_total", "splits_pruned", "freshness"]
    assert [given[name] for name in names] == [wanted[name] for name in names]
    assert given["splits_pruned"] == 2


def test_partial_aggregation_shrinks_what_is_sent_or_is_skipped(shop_db):
    shop_db.sql("SET partial_aggregation_probe_rows = 1000")
    few, unique = (f"SELECT {key}, count(*) FROM sales GROUP BY 1" for key in ("till", "id"))
    answer, adaptive = ran(shop_db, few)
    assert not adaptive.partial_aggregation_skipped
    assert ran(shop_db, unique)[1].partial_aggregation_skipped
    shop_db.sql("SET partial_aggregation = 'never'")
    skipped_answer, skipping = ran(shop_db, few)
    assert sorted(answer) == sorted(skipped_answer)
    assert 0 < adaptive.network_bytes < skipping.network_bytes / 20


def test_many_tasks_states_are_merged_in_a_tree(db, client, tmp_path):
    db.register("t", in_a_file(pa.table({"n": range(180), "odd": [0, 1] * 90}), tmp_path, 18))
    db.sql("SET cluster_task_rows = 10")
    before = client.cluster.scheduler.n_tasks
    answer, _ = ran(db, "SELECT odd, count(*), first(n), last(n) FROM t GROUP BY 1 ORDER BY 1")
    assert answer == [(0, 90, 0, 178), (1, 90, 1, 179)]
    # Each task has another that picks out its report: 18 scans, 3 that only merge, and the last.
    assert client.cluster.scheduler.n_tasks - before == 2 * (18 + 3 + 1)


EXCHANGED = {
    "states": "SELECT k, first(n), last(n), list(n) FROM t GROUP BY k",
    "rows": "SELECT a.n, b.n FROM t a JOIN t b ON a.n = b.k",
    "ranges": "FROM t ORDER BY k, n DESC",
}


def tasks_for(db, client, folder, sql, senders):
    """Run a query with so many senders and as many receivers, check its answer, and count Dask's tasks."""
    numbers = range(100 * senders)
    table = pa.table({"n": numbers, "k": [n * 7919 % (len(numbers) // 3 + 1) for n in numbers]})
    db.register("t", in_a_file(table, folder, senders))
    db.sql("SET cluster_task_rows = 100; SET cluster_broadcast_size = 0")
    before = client.cluster.scheduler.n_tasks
    answer, wanted = db.sql(sql).fetchall(), duckdb.connect().register("t", table).sql(sql).fetchall()
    assert answer == wanted if "ORDER BY" in sql else sorted(answer) == sorted(wanted)
    return client.cluster.scheduler.n_tasks - before


@pytest.mark.parametrize("name", EXCHANGED)
def test_an_exchanges_tasks_grow_in_line_with_its_senders(db, client, tmp_path, name):
    few, many = (tasks_for(db, client, tmp_path, EXCHANGED[name], senders) for senders in (12, 36))
    assert 2 * few < many <= 3 * few


def test_a_node_with_too_much_for_one_bundle_sends_several(db, client, tmp_path, monkeypatch):
    whole = tasks_for(db, client, tmp_path, EXCHANGED["states"], 12)
    monkeypatch.setattr("pelton.cluster.driver.most_bundled_bytes", lambda workers: 1)
    assert tasks_for(db, client, tmp_path, EXCHANGED["states"], 12) > whole + 50


@pytest.mark.parametrize(
    ("sql", "answer"),
    [
        ("FROM range(1000000000000000) WHERE range % 7 = 3 LIMIT 2 OFFSET 1", [(10,), (17,)]),
        ("SELECT count(*) FROM (SELECT DISTINCT range % 5 FROM range(1000000000000000) LIMIT 5)", [(5,)]),
        ("SELECT EXISTS (FROM range(1000000000000000) WHERE range % 9000000 = 8999999)", [(True,)]),
        ("SELECT if(range < 2, '1', 'x')::INT FROM range(1000000000000000) LIMIT 2", [(1,), (1,)]),
    ],
)
def test_a_satisfied_limit_submits_no_more(db, client, sql, answer):
    before = client.cluster.scheduler.n_tasks
    given, stats = ran(db, sql)
    assert given == answer
    assert stats.stopped_early and stats.splits_cancelled > 10**9
    assert client.cluster.scheduler.n_tasks - before < 40


def test_a_reader_that_is_dropped_stops_its_query(db):
    reader = db.sql("FROM range(1000000000000000)").to_arrow_reader(10)
    assert reader.read_next_batch()[0].to_pylist() == list(range(10))
    del reader


@pytest.mark.parametrize("strategy", ["cost_based", "disabled"])
def test_a_scan_with_one_split_is_spread(db, tmp_path, strategy):
    pq.write_table(pa.table({"n": range(300)}), tmp_path / "t.parquet")
    db.sql(f"SET scan_shuffle_strategy = '{strategy}'")
    db.create_function("process", lambda n: os.getpid(), [int], int)
    answer, stats = ran(db, f"SELECT n, process(n) FROM '{tmp_path}/t.parquet'")
    assert [n for n, _ in answer] == list(range(300))
    spread = len({process for _, process in answer}), stats.round_robin_exchanges
    assert spread == ((1, 0) if strategy == "disabled" else (3, 1))


@pytest.mark.parametrize("local_shuffle", [True, False])
def test_graph_functions(db, tmp_path, local_shuffle):
    edges = skewed_edges(1, 300, 900)
    db.sql(f"SET local_shuffle = {local_shuffle}")
    Expected(edges).check(db.register("e", in_a_file(edges, tmp_path)))
    db.create_function("process", lambda vertex: os.getpid(), [int], int)
    answer, stats = ran(db, "SELECT process(vertex) FROM pagerank('e', 'a', 'b')")
    assert (len(set(answer)), stats.colocation_groups) == ((1, 1) if local_shuffle else (3, 0))


@pytest.mark.parametrize(
    "calls",
    [
        pytest.param(["count(DISTINCT rider)", "avg(fare)", "max(note)", "first(note)"], id="some"),
        *(
            pytest.param(calls, id=calls[-1], marks=slow)
            for calls in (EXACT_CALLS, STATISTICAL_CALLS, ORDERED_CALLS, APPROXIMATE_CALLS[:3], USER_CALLS)
        ),
    ],
)
@pytest.mark.parametrize("task_rows", [3, 1000])
def test_partial_results(db, tmp_path, calls, task_rows):
    days = [rows(seed, 9 if task_rows == 3 else 400).drop_columns("wait") for seed in range(2)]
    calls = [call for call in calls if "wait" not in call]
    sql = f"SELECT city, {', '.join(calls)} FROM t GROUP BY city ORDER BY city"
    db.sql(f"SET cluster_task_rows = {task_rows}")
    with pelton.connect(workers=1, fusion="never") as local:
        register_aggregates(db), register_aggregates(local)
        wanted = local.register("t", pa.concat_tables(days)).sql(sql).to_arrow_table()
        for number, day in enumerate(days):
            partial = db.register("t", in_a_file(day, tmp_path)).sql(sql).partial(label=str(number))
            assert (partial.stats.rows_scanned, partial.stats.workers_used) == (len(day), 3)
            partial.save(tmp_path / f"{number}.partial")
        for merger in (db, local):
            merged = merger.merge(sorted(tmp_path.glob("*.partial")))
            assert_same_table(merger.finalize(merged).to_arrow_table(), wanted, ordered=True)
    whole = db.register("t", in_a_file(pa.concat_tables(days), tmp_path)).sql(sql)
    assert_same_table(whole.to_arrow_table(), wanted, ordered=True)


def test_partial_results_that_lose_groups(shop_db):
    query = shop_db.sql("SELECT till, max(id) AS last FROM sales GROUP BY 1 ORDER BY last DESC LIMIT 2")
    for options, tills in [({"group_limit": 2}, [1, 0]), ({"trim_to": 2}, [3, 2])]:
        with pytest.warns(pelton.IncompleteResultWarning):
            answer = shop_db.finalize(query.partial(**options)).fetchall()
        assert answer == [(till, COUNT - 4 + till) for till in tills]


def test_functions_aggregates_and_sources_travel(shop_db):
    rate = 3

    @shop_db.function(compile=True)
    def tripled(id: int) -> int:
        return id * rate

    register_aggregates(shop_db)
    shop_db.register("tickets", Tickets(6))
    answer = ran(shop_db, "SELECT sum(tripled(id)), longest(note) FROM sales")[0]
    assert answer == [(3 * sum(range(COUNT)), f"a sale, with the number {COUNT - 1}")]
    ids, processes = zip(*ran(shop_db, "SELECT id, pid FROM tickets")[0], strict=True)
    assert ids == tuple(range(600))
    assert len(set(processes) - {os.getpid()}) == 3


@slow
def test_the_workers_of_one_machine_compile_each_kernel_once(client, tmp_path):
    with pelton.connect(executor=client, cache_directory=tmp_path) as db:
        first, second = (ran(db, "SELECT max(range * 3) FROM range(900000)")[1] for _ in range(2))
    assert first.workers_used == 3
    assert first.kernels_compiled == len(list(tmp_path.rglob("*.o"))) > second.kernels_compiled == 0


def test_what_cant_travel_stays_with_the_caller(shop_db):
    lock, seen = threading.Lock(), []

    def note(id: int) -> int:
        with lock:
            seen.append(id)
        return -id

    shop_db.function(note, name="remote", remote=True)
    shop_db.function(note, name="locked")
    for name, reason in {"remote": "is remote", "locked": "can't be sent to workers"}.items():
        seen.clear()
        query = shop_db.sql(f"SELECT {name}(id) FROM sales WHERE id % 1000 = 0")
        assert query.fetchall() == [(-id,) for id in range(0, COUNT, 1000)]
        assert sorted(seen) == list(range(0, COUNT, 1000))
        assert f'Runs in the calling process, since "{name}" {reason}' in query.explain()
    shop_db.register("tills", pd.DataFrame({"till": [1, 3], "side": ["left", "right"]}))
    answer, stats = ran(shop_db, "SELECT side, count(*) FROM sales JOIN tills USING (till) GROUP BY 1")
    assert sorted(answer) == [("left", COUNT // 4), ("right", COUNT // 4)]
    assert stats.client_bytes < 1000
    assert ran(shop_db, "SELECT max(side) FROM tills")[1].client_bytes == 0


def test_a_function_with_state_takes_the_clusters_rows_in_order(shop_db, monkeypatch):
    seen = []
    shop_db.create_function("note", lambda id: seen.append(id) or len(seen), [int], int)
    query = "SELECT count(*) FROM sales WHERE note(id) = id + 1"
    assert shop_db.sql(query).fetchall() == [(COUNT,)] and seen == list(range(COUNT))
    monkeypatch.setenv("PELTON_TEST", "here")
    shop_db.create_function("setting", lambda id: os.environ.get("PELTON_TEST"), [int], str)
    assert shop_db.sql("SELECT DISTINCT setting(id) FROM sales").fetchall() == [("here",)]


def test_nodes_get_the_rules_of_a_zone_that_only_the_client_has(shop_db, monkeypatch, tmp_path):
    folder = next(Path(each) for each in zoneinfo.TZPATH if Path(each, "Asia/Kathmandu").exists())
    monkeypatch.setenv("TZ", str(shutil.copy(folder / "Asia/Kathmandu", tmp_path / "localtime")))
    moment = "to_timestamp(1600000000 + id)"
    query = (
        f"SELECT min({moment}::VARCHAR), min(hour({moment})), min({moment}::TIMESTAMP)::VARCHAR FROM sales"
    )
    answer, stats = ran(shop_db, query)
    assert answer == [("2020-09-13 18:11:40+05:45", 0, "2020-09-13 18:11:40")] and stats.workers_used > 1


def test_tables_are_made_and_changed_from_the_cluster(shop_db):
    shop_db.sql("CREATE TABLE t AS SELECT id, till FROM sales WHERE id < 9")
    shop_db.sql(
        "INSERT INTO t SELECT max(id), 0 FROM sales; DELETE FROM t WHERE id IN (SELECT shop FROM shops)"
    )
    assert ran(shop_db, "SELECT id FROM t")[0] == [(id,) for id in (1, 3, 5, 7, 8, COUNT - 1)]
    assert ran(shop_db, "SELECT current_setting('executor')")[0] == [("dask",)]


def test_text_files_and_their_bad_rows(db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pa.table({"n": range(900), "s": ["two\nlines"] * 900})
    pyarrow.csv.write_csv(table, "a.csv")
    with pa.output_stream("b.csv.gz") as stream:
        pyarrow.csv.write_csv(table, stream)
    (tmp_path / "c.csv").write_text("n,s\n1,x\nmany,y\n")
    assert ran(db, "SELECT n FROM read_csv(['a.csv', 'b.csv.gz'])")[0] == [(n,) for n in range(900)] * 2
    call = "read_csv('*.csv', types = {'n': 'BIGINT'}"
    with pytest.raises(pelton.DataError, match=r"(?s)c\.csv.*many|many.*c\.csv"):
        ran(db, f"SELECT sum(n) FROM {call})")
    query = db.sql(f"SELECT count(n) FROM {call}, store_rejects = true)")
    with pytest.warns(pelton.DataWarning, match="1 row was rejected"):
        assert query.fetchall() == [(901,)]
    assert (len(query.rejects), query.stats.rows_rejected) == (1, 1)


def test_errors_are_peltons_own(shop_db):
    with pytest.raises(pelton.DataError, match="a sale, with the number"):
        ran(shop_db, "SELECT shop, sum(note::INT) FROM sales GROUP BY 1")
    shop_db.create_function("inverse", lambda id: 1 / (id - 20_000), [int], float)
    with pytest.raises(pelton.FunctionError, match=r"(?s)inverse.*ZeroDivisionError"):
        ran(shop_db, "SELECT sum(inverse(id)) FROM sales")


def written(folder):
    return duckdb.sql(f"SELECT id, till, note FROM '{folder}/*/*.parquet'").to_arrow_table()


def test_workers_write_and_the_caller_commits(shop_db, tmp_path):
    query, wanted = shop_db.sql("SELECT id, till, note FROM sales"), tmp_path / "out"
    query.write_parquet(wanted, partition_by=["till"])
    assert query.stats.client_bytes < 5000
    assert_same_table(written(wanted), query.to_arrow_table())
    files = sorted(wanted.rglob("*.parquet"))
    assert len(files) == 4 * 3
    with pytest.raises(pelton.DataError):
        failing = "SELECT id, till, if(id < 29000, '1', note)::INT::TEXT AS note FROM sales"
        shop_db.sql(failing).write_parquet(wanted, partition_by=["till"], mode="overwrite")
    assert sorted(wanted.rglob("*.parquet")) == files
    query.write_parquet(wanted, partition_by=["till"], mode="append")
    assert len(written(wanted)) == 2 * COUNT
    assert os.listdir(tmp_path) == ["out"]


@pytest.mark.parametrize("name", ["one.parquet", "one.csv", "folder/"])
@pytest.mark.parametrize("most", [COUNT, 0])
def test_a_write_keeps_the_order_and_the_columns(shop_db, tmp_path, name, most):
    shop_db.sql("SET cluster_task_rows = 10000")
    sql = f"SELECT id, note FROM sales WHERE id % {COUNT} < {most} ORDER BY note"
    shop_db.sql(f"COPY ({sql}) TO '{tmp_path}/{name}' (FORMAT {'csv' if 'csv' in name else 'parquet'})")
    back = shop_db.sql(f"FROM '{tmp_path}/{name}'")
    assert (back.columns, back.fetchall()) == (["id", "note"], shop_db.sql(sql).fetchall())


def test_an_object_store(shop_db, s3, bucket, url):  # noqa: F811
    query = shop_db.sql("SELECT id, till FROM sales")
    for mode in ("error", "overwrite"):
        query.write_parquet(url("out"), partition_by=["till"], mode=mode)
    query.write_parquet(url("one.parquet"))
    for name in ("out", "one.parquet"):
        answer, stats = ran(shop_db, f"SELECT count(*), sum(id * till) FROM '{url(name)}'")
        assert answer == [(COUNT, sum(id * (id % 4) for id in range(COUNT)))]
        assert stats.client_bytes
    listed = s3.get_file_info(pa.fs.FileSelector(bucket, recursive=True))
    assert [each.path for each in listed if ".pelton" in each.path] == []
    assert sum(each.is_file for each in listed) == 4 * 3 + 1


def test_object_too_large_to_copy_is_committed(shop_db, server, s3, bucket, monkeypatch):  # noqa: F811
    monkeypatch.setattr(store_commit, "_MOST_COPIED_BYTES", 100)
    server.intercept = lambda _, __, environ: "HTTP_X_AMZ_COPY_SOURCE" in environ and "400 Bad Request"
    query = shop_db.sql("SELECT id FROM sales")
    query.write_parquet(f"{bucket}/t.parquet", filesystem=s3)
    assert query.stats.client_bytes < 5000
    assert_same_table(pq.read_table(f"{bucket}/t.parquet", filesystem=s3), query.to_arrow_table())


@pytest.mark.parametrize("pattern", ["sale_{i}", "sale_{uuid}"])
def test_files_of_a_size_have_names_of_their_own(shop_db, tmp_path, pattern):
    shop_db.sql("SET cluster_task_rows = 10000")
    query = shop_db.sql("SELECT id, till, note FROM sales")
    query.write_parquet(tmp_path, filename_pattern=pattern, file_size_bytes=1, row_group_size=4096)
    names = os.listdir(tmp_path)
    assert len(names) > 3 and all(name.startswith("sale_") for name in names)
    assert_same_table(pq.read_table(tmp_path), query.to_arrow_table())


def test_overwrite_or_ignore_replaces_its_own_files(shop_db, tmp_path):
    query = shop_db.sql("SELECT id, till, note FROM sales")
    for _ in range(2):
        query.write_parquet(tmp_path, partition_by="till", mode="overwrite_or_ignore")
    assert [path.name for path in tmp_path.rglob("*.parquet")] == ["data_0.parquet"] * 4
    assert_same_table(written(tmp_path), query.to_arrow_table())


@slow
@pytest.mark.parametrize("settings", [{}, {"cluster_task_rows": 100_000, "cluster_broadcast_size": 0}])
@pytest.mark.parametrize("name", tpch_data.QUERIES)
def test_tpch(client, name, settings):
    with pelton.connect(executor=client, **settings) as db:
        assert_same_answer(db, tpch_data.QUERIES[name], tpch_data.tables(0.1), ordered=True)


@slow
@pytest.mark.parametrize("script", ["grouping", "joins", "pitfalls", "shorthands", "windows"])
def test_agreement_scripts(client, tmp_path, script):
    settings = AS_IF_LARGE | {"cluster_task_rows": {"grouping": 3, "pitfalls": 2000}.get(script, 20)}
    with pelton.connect(executor=client, fusion="never", **settings) as db:
        path = next(path for path in SCRIPTS if path.stem == script)
        assert_script_agrees(TablesInFiles(db, tmp_path), path)


@slow
@pytest.mark.parametrize("batch", range(8))
def test_random_queries(client, tmp_path, batch):
    generator = [AnalystGenerator, QueryGenerator, AnalystGenerator, random_queries.CallingGenerator][
        batch % 4
    ]
    settings = random_queries.random_settings(batch) | {"executor": client, "fusion": "never"}
    in_memory, compared = random.Random(batch).choice(["", "", "t", "u"]), 0
    with (
        pelton.connect(**settings | (AS_IF_LARGE if batch % 3 else {})) as db,
        duckdb.connect() as oracle,
        Failures() as failures,
    ):
        oracle.sql("SET disabled_optimizers = 'join_elimination'")
        random_queries.declare_functions(db, oracle)
        for statement in table_definitions(batch):
            TablesInFiles(db, tmp_path, lambda name: name != in_memory).sql(statement)
            oracle.sql(statement)
        for seed in range(batch * 15, batch * 15 + 15):
            if len(query := generator(seed).statement()) <= random_queries.LONGEST_QUERY:
                with failures.case(f"seed {seed}: {query}"):
                    compared += random_queries.compare(db, oracle, query)["compared"]
    assert compared > 7


@slow
def test_small_workers_with_several_threads():
    with cluster_client(2, threads=2, memory_limit="1GB") as client, pelton.connect(executor=client) as db:
        sql = "SELECT count(*), max(n) FROM (SELECT count(*) AS n FROM range(18000000) GROUP BY range // 2)"
        assert "to 6 tasks" in db.sql(sql).explain()
        answer, stats = ran(db, sql)
    assert (answer, stats.workers_used) == ([(9_000_000, 2)], 4)


def test_nodes_read_through_a_copy_of_a_file_system(shop_db, s3, bucket):  # noqa: F811
    pq.write_table(pa.table({"n": range(100_000)}), f"{bucket}/t.parquet", filesystem=s3)
    shop_db.register("stored", f"{bucket}/t.parquet", filesystem=s3)
    answer, stats = ran(shop_db, "SELECT sum(n) FROM stored")
    assert answer == [(sum(range(100_000)),)]
    assert 0 < stats.client_bytes < 5000


@pytest.mark.parametrize("compile", [False, pytest.param(True, marks=slow)])
def test_users_window_functions_and_states_with_containers(client, tmp_path, compile):
    with pelton.connect(workers=1) as here:
        source = f"'{in_a_file(here.sql(f'FROM {trades(9000, 50)}').to_arrow_table(), tmp_path, 6)}'"
    with pelton.connect(executor=client, fusion="never", cluster_task_rows=2000) as db:
        register(db, compile=compile)
        for result in (assert_windows_agree(db, source), assert_aggregates_agree(db, source)):
            assert "every worker" in result.explain()
            assert result.stats.exchanged_bytes > 0
