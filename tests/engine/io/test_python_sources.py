"""Tables that users write in Python."""

import itertools
import os
import threading

import pyarrow as pa
import pytest
from oracle import assert_same_table
from sample_source import Tickets

import pelton


def test_it_is_read_in_order_and_asked_only_for_what_is_needed(db):
    tickets = Tickets()  # noqa: F841  Found as a variable.
    result = db.sql("SELECT id, asked FROM tickets WHERE id % 2 = 0")
    assert result.fetchall() == [(n, "id,asked") for n in range(0, 300, 2)]
    assert (result.stats.splits_total, result.stats.rows_scanned) == (3, 300)
    assert db.sql("SELECT count(*) FROM tickets").fetchall() == [(300,)]
    assert db.sql("SELECT count(*) FROM tickets a JOIN tickets b ON a.id = b.id + 1").fetchall() == [(299,)]


def test_splits_are_asked_for_on_each_run(db):
    source = Tickets(0)
    result = db.register("t", source).sql("SELECT count(*), max(id) FROM t")
    assert result.fetchall() == [(0, None)]
    source.count = 2
    assert result.fetchall() == [(200, 199)]


def test_it_runs_in_processes_if_it_can_be_sent(plain_db):
    source = Tickets()
    result = plain_db.register("t", source).sql("SELECT DISTINCT pid FROM t")
    assert result.fetchall() != [(os.getpid(),)]
    source.connection = threading.Lock()
    assert result.fetchall() == [(os.getpid(),)]


def giving(*parts):
    class Fixed(Tickets):
        def read(self, split, columns):
            for part in parts:
                if isinstance(part, Exception):
                    raise part
                yield part

    return Fixed(1)


@pytest.mark.parametrize("strategy", ["always", "disabled"])
def test_a_limit_stops_an_endless_source_and_hides_a_later_error(db, strategy):
    class Endless(Tickets):
        def read(self, split, columns):
            return (pa.record_batch({"id": [n]}) for n in itertools.count())

    db.sql(f"SET scan_shuffle_strategy = '{strategy}'")
    assert db.register("t", Endless()).sql("SELECT id FROM t WHERE id % 2 = 1 LIMIT 2").fetchall() == [
        (1,),
        (3,),
    ]
    db.register("t", giving(pa.record_batch({"id": [7]}), OSError("gone")))
    assert db.sql("SELECT id FROM t LIMIT 1").fetchall() == [(7,)]
    with pytest.raises(pelton.FunctionError, match='read\\(\\) of the source "t" raised OSError: gone'):
        db.sql("SELECT id FROM t LIMIT 2").fetchall()


def test_batches_as_libraries_really_give_them(db):
    texts = pa.array(["x", None, "a text that is not inline"])
    forms = [
        texts.dictionary_encode(),
        texts.cast(pa.large_string()),
        texts.cast(pa.string_view()),
        texts[1:],
        pa.nulls(1),
        texts[:0],
    ]
    parts = [pa.record_batch({"other": range(len(form)), "asked": form}) for form in forms]
    db.register("t", giving(*parts, pa.table({"asked": pa.chunked_array([texts, texts])})))
    wanted = [value for form in [*forms, texts, texts] for value in form.to_pylist()]
    assert_same_table(
        db.sql("SELECT asked FROM t").to_arrow_table(), pa.table({"asked": wanted}), ordered=True
    )


@pytest.mark.parametrize(
    ("part", "message"),
    [
        (pa.record_batch({"id": [1.5]}), 'the column "id" is double, not int64'),
        (pa.record_batch({"ID": [1]}), 'no columns named "id"'),
        (pa.record_batch({"id": [1, None]}), 'the column "id" has a NULL'),
        ({"id": [1]}, "it is a dict"),
    ],
)
def test_a_batch_that_does_not_match_the_schema(db, part, message):
    with pytest.raises(pelton.DataError, match=f'source "t" does not match its schema: .*{message}'):
        db.register("t", giving(part)).sql("SELECT id FROM t").fetchall()


@pytest.mark.parametrize(("factor", "exchanges"), [(None, 0), (1.0, 0), (0.9, 0), (0.2, 1)])
def test_its_parallelism_factor_decides_on_an_exchange(factor, exchanges):
    with pelton.connect(workers=2) as db:
        db.register("t", Tickets(1, pelton.SourceStatistics(rows=100, parallelism_factor=factor)))
        db.create_function("slow", lambda n: n, [int], int, compile=False)
        result = db.sql("SELECT sum(slow(id)) FROM t")
        assert result.fetchall() == [(4950,)] and result.stats.round_robin_exchanges == exchanges


def test_bad_sources(plain_db):
    for values in ({"rows": -1}, {"parallelism_factor": 2}, {"bytes": "many"}):
        with pytest.raises(pelton.ProgrammingError, match="must be None or a number"):
            pelton.SourceStatistics(**values)
    source = Tickets("three")
    with pytest.raises(pelton.FunctionError, match=r"splits\(\) of the source .* TypeError"):
        plain_db.register("t", source).sql("FROM t").fetchall()
    source.schema = {"id": int}
    with pytest.raises(pelton.ProgrammingError, match=r"must be a pyarrow\.Schema"):
        plain_db.register("t", source)
