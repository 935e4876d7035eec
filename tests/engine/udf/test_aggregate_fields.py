"""Users' aggregates whose fields hold texts and containers, against the same classes run as plain Python."""

import itertools
from collections import defaultdict, deque
from dataclasses import dataclass, field
from decimal import Decimal

import pytest
from state_samples import (
    AGGREGATE_CALLS,
    aggregated,
    assert_aggregates_agree,
    by_group,
    call_of,
    grouping,
    median_of,
    register,
    trades,
)

import pelton

slow = pytest.mark.slow
WAYS = pytest.mark.parametrize(
    ("kinds", "compile"),
    [(AGGREGATE_CALLS, False), ([median_of], True), pytest.param(AGGREGATE_CALLS, True, marks=slow)],
    ids=["plain", "compiled", "all-compiled"],
)


@WAYS
@pytest.mark.parametrize(("rows", "groups"), [(1, 1), (6000, 7), (6000, 2500)])
@pytest.mark.in_turn
def test_answers(db, kinds, compile, rows, groups):
    assert_aggregates_agree(register(db, kinds, compile=compile), trades(rows, groups), kinds)


@pytest.mark.parametrize("condition", ["true", "id < 0", "id % 3 = 0"])
def test_without_keys_and_with_filters(plain_db, condition):
    source, db = trades(2000, 1), register(plain_db, compile=False)
    rows = by_group(db, f"{source} WHERE {condition}")[0]
    wanted = [tuple(aggregated(kind, rows) for kind in AGGREGATE_CALLS)]
    for modifier, clause in ((f"FILTER ({condition})", ""), ("", f"WHERE {condition}")):
        calls = ", ".join(f"{call_of(kind)} {modifier}" for kind in AGGREGATE_CALLS)
        assert db.sql(f"SELECT {calls} FROM {source} {clause}").fetchall() == wanted
    assert db.sql("SELECT median_of(DISTINCT least(range, 4)) FROM range(99)").fetchall() == [(2.0,)]


@slow
@WAYS
def test_states_spill(kinds, compile):
    settings = {"memory_limit": "40MB", "partial_aggregation_max_table_size": "1MB"}
    source = trades(120_000 if len(kinds) > 1 else 900_000, 20_000)
    with pelton.connect(workers=1) as roomy, pelton.connect(workers=1, **settings) as db:
        result = register(db, kinds, compile=compile).sql(grouping(source, kinds))
        assert assert_aggregates_agree(roomy, source, kinds, result).stats.spilled_bytes > 0


@WAYS
def test_partial_results(plain_db, tmp_path, kinds, compile):
    source, db = trades(3000, 40), register(plain_db, kinds, compile=compile)
    for part in range(3):
        db.sql(f"FROM {source} WHERE id % 3 = {part}").write_parquet(tmp_path / f"{part}.parquet")
        query = db.sql(grouping("read_parquet(?)", kinds), [str(tmp_path / f"{part}.parquet")])
        query.partial().save(tmp_path / f"{part}.partial")
    with pelton.connect(workers=1) as later:
        register(later, kinds, compile=False).merge(str(tmp_path / "[01].partial")).save(tmp_path / "both")
    assert_aggregates_agree(db, source, kinds, db.finalize([tmp_path / "both", tmp_path / "2.partial"]))


def test_plain_fields_are_stored_alike_however_they_are_kept(plain_db):
    @plain_db.aggregate
    class tally:
        words: str
        exact: Decimal

        def update(self, n: int) -> None:
            self.words, self.exact = self.words + "x", self.exact + Decimal(n) / 8

        def merge(self, other) -> None:
            self.words, self.exact = self.words + other.words, self.exact + other.exact

        def finalize(self) -> str:
            return f"{self.words} {self.exact}"

    part = plain_db.sql("SELECT tally(range) FROM range(3)").partial()
    (state,) = part.to_arrow_table().to_pylist()[0].values()
    assert state == {"words": "xxx", "exact as text": "0.375", "has rows": True}


@WAYS
@pytest.mark.parametrize(
    ("frame", "before", "after"),
    [
        ("ROWS BETWEEN 70 PRECEDING AND 2 FOLLOWING", 70, 2),
        pytest.param("ROWS UNBOUNDED PRECEDING", 999, 0, marks=slow),
        pytest.param("ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING", 999, 999, marks=slow),
    ],
)
def test_over_frames(plain_db, kinds, compile, frame, before, after):
    source, db = trades(400, 2), register(plain_db, kinds, compile=compile)
    wanted = [
        tuple(aggregated(kind, rows[max(at - before, 0) : at + after + 1]) for kind in kinds)
        for _, rows in sorted(by_group(db, source).items())
        for at in range(len(rows))
    ]
    calls = ", ".join(f"{call_of(kind)} OVER w" for kind in kinds)
    query = f"SELECT {calls} FROM {source} WINDOW w AS (PARTITION BY k ORDER BY id {frame}) ORDER BY k, id"
    assert db.sql(query).fetchall() == wanted


class in_order:
    places: dict[int, int] = {}  # noqa: RUF012
    last: deque[int] = deque(maxlen=2)  # noqa: RUF012

    def update(self, n: int) -> None:
        self.places.setdefault(n * 37 % 101, n)
        self.last.append(n)

    def merge(self, other) -> None:
        for key, n in other.places.items():
            self.places.setdefault(key, n)
        self.last.extend(other.last)

    def finalize(self) -> list[int]:
        return [*self.places, *self.last]


def test_order_and_maxlen_are_kept_and_defaults_are_not_shared(plain_db):
    plain_db.aggregate(in_order, compile=False)
    result = plain_db.sql(
        "SELECT in_order(range) FROM range(300000) GROUP BY range // 200000 ORDER BY min(range)"
    )
    assert result.fetchall() == [
        ([n * 37 % 101 for n in range(start, start + 101)] + [end - 2, end - 1],)
        for start, end in ((0, 200_000), (200_000, 300_000))
    ]
    assert "it has no state" in result.explain()
    assert not in_order.places and not in_order.last


@slow
def test_a_growing_state_is_restored_a_few_times_only():
    restored = []

    class watched(median_of):
        def __setattr__(self, name, value):
            restored.append(len(value))
            object.__setattr__(self, name, value)

    with pelton.connect(workers=1, executor="threads") as db:
        db.aggregate(watched, compile=False, parallel=True)
        assert db.sql("SELECT watched(range) FROM range(2000000)").fetchall() == [(1_000_000.0,)]
    assert 2_000_000 <= sum(restored) < 4 * 2_000_000


def test_one_with_outside_state_gets_its_rows_in_order(db):
    seen, tickets = [], itertools.count()

    @db.aggregate
    class stamped:
        stamps: dict[int, int] = defaultdict(lambda: next(tickets))  # noqa: RUF012

        def update(self, n: int) -> None:
            seen.append((n, self.stamps[n]))

        def merge(self, other) -> None:
            self.stamps.update(other.stamps)

        def finalize(self) -> int:
            return sum(self.stamps.values())

    result = db.sql("SELECT stamped(range) FROM range(3000) GROUP BY range % 3 ORDER BY 1")
    assert result.fetchall() == [(sum(range(start, 3000, 3)),) for start in range(3)]
    assert seen == [(n, n) for n in range(3000)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda self, n: self.pairs.append([n, n]), r"holds a list where tuple\[int, int\] is kept"),
        (lambda self, n: self.pairs.append((n, None)), "holds None where int is kept"),
        (lambda self, n: self.pairs.append((n, 0.5)), "gave 0.5, but BIGINT has only whole numbers"),
        (lambda self, n: self.pairs.append((n, 2**64)), "out of range for BIGINT"),
        (lambda self, n: setattr(self, "others", self.pairs), "held in two places"),
        (lambda self, n: self.pairs.append((n, 6 // (n - 2))), r"ZeroDivisionError: .*, for \(2\)"),
    ],
)
def test_what_would_not_come_back_is_an_error(plain_db, change, message):
    @plain_db.aggregate(compile=False, parallel=True)
    @dataclass
    class careless:
        pairs: list[tuple[int, int]] = field(default_factory=list)
        others: list[tuple[int, int]] = field(default_factory=list)

        def update(self, n: int) -> None:
            change(self, n)

        def merge(self, other) -> None:
            self.pairs += other.pairs

        def finalize(self) -> int:
            return len(self.pairs)

    with pytest.raises(pelton.FunctionError, match=message):
        plain_db.sql("SELECT careless(range) FROM range(5)").fetchall()


def test_a_defaultdict_without_a_factory_gives_zeros(plain_db):
    @plain_db.aggregate(compile=False)
    class ends:
        pairs: defaultdict[int, tuple[int, str]]

        def update(self, n: int) -> None:
            self.pairs[n % 2] = max(self.pairs[n % 2], (n, "seen"))

        def merge(self, other) -> None:
            self.pairs.update({key: max(self.pairs[key], pair) for key, pair in other.pairs.items()})

        def finalize(self) -> str:
            return repr([self.pairs[key] for key in range(3)])

    wanted = "[(4, 'seen'), (3, 'seen'), (0, '')]"
    assert plain_db.sql("SELECT ends(range) FROM range(5)").fetchall() == [(wanted,)]


def test_a_factory_that_would_see_another_state_is_refused(plain_db):
    class numbering(in_order):
        def __init__(self):
            self.places = defaultdict(lambda: len(self.places))

    with pytest.raises(pelton.NotSupportedError, match="default_factory that uses self"):
        plain_db.aggregate(numbering)
