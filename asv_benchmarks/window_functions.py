"""Window functions in Python, beside the same Python through Polars' `map_groups`."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl
import pyarrow as pa

import pelton

from .common import seconds

ROWS, TICKERS = 10_000_000, 10_000


@dataclass
class drawdown:
    peak: float = 0.0

    def step(self, price: float) -> float:
        self.peak = max(self.peak, price)
        return price / self.peak - 1


@dataclass
class realized:
    """The gain of each sale, which is matched with the oldest purchases."""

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


def trades() -> pa.Table:
    """A trade of each ticker on each day. They come day by day, and within a day in no order."""
    draw, days = np.random.default_rng(0), ROWS // TICKERS
    tickers = draw.permuted(np.tile(np.arange(TICKERS), (days, 1)), axis=1)
    prices = 100 * np.exp(draw.normal(0, 0.02, (days, TICKERS)).cumsum(axis=0))
    return pa.table(
        {
            "ticker": tickers.ravel(),
            "day": pa.array(np.repeat(np.arange(days, dtype=np.int32), TICKERS), pa.date32()),
            "price": np.take_along_axis(prices, tickers, axis=1).ravel(),
            "quantity": draw.integers(1, 100, ROWS) * draw.choice([-1.0, 1.0], ROWS),
        }
    )


class OrderedState:
    """Both start from a table in memory, and end with each row's ticker, day and value."""

    timeout = 900

    def setup(self) -> None:
        table = trades()
        self.db, self.frame = pelton.connect().register("trades", table), pl.from_arrow(table)

    def teardown(self) -> None:
        self.db.close()

    def ours(self, kind: type, *columns: str) -> pa.Table:
        call = f"{kind.__name__}({', '.join(columns)}) OVER (PARTITION BY ticker ORDER BY day)"
        return self.db.sql(f"SELECT ticker, day, {call} AS value FROM trades").to_arrow_table()

    def theirs(self, kind: type, *columns: str) -> pl.DataFrame:
        def stepped(group: pl.DataFrame) -> pl.DataFrame:
            values = list(map(kind().step, *(group[column].to_list() for column in columns)))
            return group[["ticker", "day"]].with_columns(pl.Series("value", values, pl.Float64))

        return self.frame.select("ticker", "day", *columns).sort("day").group_by("ticker").map_groups(stepped)

    def speedup(self, kind: type, *columns: str) -> float:
        self.db.window_function(kind, compile=True)
        answers = pl.from_arrow(self.ours(kind, *columns)), self.theirs(kind, *columns)
        assert answers[0].sort("ticker", "day").equals(answers[1].sort("ticker", "day"))
        del answers
        theirs = min(seconds(lambda: self.theirs(kind, *columns)) for _ in range(2))
        return theirs / min(seconds(lambda: self.ours(kind, *columns)) for _ in range(5))

    def track_drawdown_speedup_over_polars(self) -> float:
        return self.speedup(drawdown, "price")

    def track_fifo_speedup_over_polars(self) -> float:
        return self.speedup(realized, "quantity", "price")

    track_drawdown_speedup_over_polars.unit = track_fifo_speedup_over_polars.unit = "ratio"
