"""Window functions and aggregates that keep state as people write them, and plain Python that runs them."""

import copy
import datetime as dt
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple


def trades(count, groups):
    """SQL for rows with a key `k`. Each group's are far apart and out of order."""
    return f"""(
        SELECT i * 7919 % 1000003 AS id, i % {groups} AS k, nullif(i * 31 % 97 + 1, 5) / 4 AS price,
            nullif(i * 17 % 23 - 10, 3) AS quantity,
            ['ash', 'élan', '', 'a word that is too long to lie inline', NULL][i * i % 7 % 5 + 1] AS word,
            TIMESTAMP '2024-01-01' + INTERVAL (i * 7919 % 1000003) SECOND AS moment
        FROM range({count}) t(i))"""


@dataclass
class drawdown:
    peak: float = 0.0

    def step(self, price: float) -> float:
        self.peak = max(self.peak, price)
        return price / self.peak - 1


@dataclass
class realized:
    """Sales are matched with the oldest purchases."""

    lots: list[tuple[float, float]] = field(default_factory=list)

    def step(self, quantity: float, price: float) -> float:
        if quantity > 0:
            self.lots.append((quantity, price))
            return 0.0
        gain, left = 0.0, -quantity
        while left > 0 and self.lots:
            held, cost = self.lots[0]
            sold = min(held, left)
            gain += sold * (price - cost)
            left -= sold
            if sold == held:
                self.lots.pop(0)
            else:
                self.lots[0] = (held - sold, cost)
        return gain


class session:
    last: dt.datetime | None = None
    number: int = 0

    def step(self, moment: dt.datetime) -> int:
        if self.last is None or moment - self.last > dt.timedelta(seconds=300):
            self.number += 1
        self.last = moment
        return self.number


class recent:
    """It returns the very list that it goes on to change."""

    items: list[int] = []  # noqa: RUF012

    def step(self, quantity: int) -> list[int]:
        self.items.append(quantity)
        if len(self.items) > 3:
            self.items.pop(0)
        return self.items


class moving:
    prices: deque[float]

    def __init__(self):
        self.prices = deque(maxlen=4)

    def step(self, price: float | None) -> float | None:
        if price is not None:
            self.prices.append(price)
        return max(self.prices) if len(self.prices) == 4 else None


@dataclass
class novelty:
    counts: dict[str, int] = field(default_factory=dict)
    seen: set[int] = field(default_factory=set)
    previous: str = "?"

    def step(self, word: str, quantity: int) -> str:
        self.counts[word] = self.counts.get(word, 0) + 1
        self.seen.add(quantity)
        label, self.previous = f"{self.previous}>{word}:{self.counts[word]}/{len(self.seen)}", word
        return label


@dataclass
class batches:
    """The open batch is also the last of all, which storing the fields apart would undo."""

    everything: list[list[int]] = field(default_factory=list)
    latest: list[int] = field(default_factory=list)

    def step(self, quantity: int) -> int:
        if not self.everything or len(self.latest) == 1000:
            self.latest = []
            self.everything.append(self.latest)
        self.latest.append(quantity)
        return len(self.everything[-1])


@dataclass
class swelling:
    """For a while its fields hold what their types can't."""

    product: int = 1
    level: float = 0.0

    def step(self, id: int) -> str:
        self.product = 1 if id % 500 == 0 else self.product * 3
        self.level = id if id % 3 else 0.5
        return f"{self.product % 1000} {self.level}"


WINDOW_CALLS = {
    drawdown: ("price",),
    realized: ("quantity", "price"),
    session: ("moment",),
    recent: ("quantity",),
    moving: ("price",),
    novelty: ("word", "quantity"),
    batches: ("quantity",),
    swelling: ("id",),
}


@dataclass
class median_of:
    values: list[float] = field(default_factory=list)

    def update(self, value: float) -> None:
        self.values.append(value)

    def merge(self, other) -> None:
        self.values.extend(other.values)

    def finalize(self) -> float | None:
        self.values.sort()
        return self.values.pop(len(self.values) // 2) if self.values else None


@dataclass
class commonest:
    counts: Counter[str] = field(default_factory=Counter)

    def update(self, word: str) -> None:
        self.counts[word] += 1

    def merge(self, other) -> None:
        for word, count in other.counts.items():
            self.counts[word] += count

    def finalize(self) -> list[str]:
        return [f"{word}={count}" for word, count in sorted(self.counts.items())]


class spread:
    kinds: dict[str, set[int]]

    def __init__(self):
        self.kinds = defaultdict(set)

    def update(self, word: str | None, quantity: int) -> None:
        self.kinds[word or "none"].add(quantity)

    def merge(self, other) -> None:
        for word, quantities in other.kinds.items():
            self.kinds[word] |= quantities

    def finalize(self) -> int:
        return sum(len(word) * len(quantities) for word, quantities in self.kinds.items())


class latest:
    best: tuple[dt.datetime, str] | None = None

    def update(self, moment: dt.datetime, word: str) -> None:
        if self.best is None or moment > self.best[0]:
            self.best = moment, word

    def merge(self, other) -> None:
        self.update(*other.best)

    def finalize(self) -> str | None:
        return None if self.best is None else self.best[1]


class letters:
    text: str = ""

    def update(self, word: str) -> None:
        self.text += word[:1]

    def merge(self, other) -> None:
        self.text += other.text

    def finalize(self) -> int:
        return self.text.count("a") * 1000 + len(self.text)


class Lot(NamedTuple):
    id: int
    cost: Decimal


@dataclass
class Account:
    rows: int
    lots: list[Lot]


@dataclass
class ledger:
    accounts: dict[bool, Account] = field(default_factory=dict)

    def update(self, id: int, quantity: int) -> None:
        self._add(quantity > 0, Account(1, [Lot(id, Decimal(quantity) / 8)]))

    def merge(self, other) -> None:
        for side, account in other.accounts.items():
            self._add(side, account)

    def _add(self, side, added):
        account = self.accounts.setdefault(side, Account(0, []))
        account.rows, account.lots = account.rows + added.rows, sorted(account.lots + added.lots)[:2]

    def finalize(self) -> str:
        return repr(sorted(self.accounts.items()))


AGGREGATE_CALLS = {
    median_of: ("price",),
    commonest: ("word",),
    spread: ("word", "quantity"),
    latest: ("moment", "word"),
    letters: ("word",),
    ledger: ("id", "quantity"),
}
CALLS = WINDOW_CALLS | AGGREGATE_CALLS


def register(db, kinds=CALLS, compile=None):
    """Without compile=True, so few rows as a test has would be left to Python."""
    for kind in kinds:
        declare = db.window_function if kind in WINDOW_CALLS else db.aggregate
        declare(kind, compile=compile and kind is not ledger)
    return db


def call_of(kind):
    return f"{kind.__name__}({', '.join(CALLS[kind])})"


def by_group(db, source):
    """Each group's rows, as dicts in the order of their ids."""
    groups = defaultdict(list)
    for row in db.sql(f"FROM {source} ORDER BY id").to_arrow_table().to_pylist():
        groups[row["k"]].append(row)
    return groups


def _new(kind):
    state = kind()
    if kind is recent:
        state.items = []
    return state


def _arguments(kind, row):
    """What the method is called with, or None if a NULL prevents that."""
    method = kind.step if kind in WINDOW_CALLS else kind.update
    pairs = list(zip(map(row.get, CALLS[kind]), method.__annotations__.values(), strict=False))
    if any(value is None and not isinstance(None, annotation) for value, annotation in pairs):
        return None
    return [float(value) if annotation is float else value for value, annotation in pairs]


def stepped(kind, rows):
    state, calls = _new(kind), [_arguments(kind, row) for row in rows]
    return [arguments and copy.copy(state.step(*arguments)) for arguments in calls]


def aggregated(kind, rows):
    state = _new(kind)
    for arguments in filter(None, (_arguments(kind, row) for row in rows)):
        state.update(*arguments)
    return state.finalize()


def assert_windows_agree(db, source, kinds=WINDOW_CALLS, over="PARTITION BY k ORDER BY id", reader=None):
    """Returns the result, for its statistics. Another connection may be the `reader` of the source."""
    groups = by_group(reader or db, source)
    wanted = {
        (key, row["id"]): tuple(values)
        for key, rows in groups.items()
        for row, *values in zip(rows, *(stepped(kind, rows) for kind in kinds), strict=True)
    }
    calls = ", ".join(f"{call_of(kind)} OVER w" for kind in kinds)
    result = db.sql(f"SELECT k, id, {calls} FROM {source} WINDOW w AS ({over})")
    rows = result.fetchall()
    assert len(rows) == len(wanted)
    assert [(row, wanted[row[:2]]) for row in rows if row[2:] != wanted[row[:2]]][:1] == []
    return result


def grouping(source, kinds=AGGREGATE_CALLS):
    return f"SELECT k, {', '.join(map(call_of, kinds))} FROM {source} GROUP BY k"


def assert_aggregates_agree(db, source, kinds=AGGREGATE_CALLS, result=None):
    """Returns the result, for its statistics."""
    groups, result = by_group(db, source), db.sql(grouping(source, kinds)) if result is None else result
    wanted = {key: (key, *(aggregated(kind, rows) for kind in kinds)) for key, rows in groups.items()}
    rows = result.fetchall()
    assert len(rows) == len(wanted)
    assert [(row, wanted[row[0]]) for row in rows if row != wanted[row[0]]][:1] == []
    return result
