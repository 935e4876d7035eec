"""Adaptive partial aggregation beside the two fixed strategies, from few groups to all rows distinct.

python -m asv_benchmarks.aggregation [shapes ...]
"""

import sys

import numpy as np
import pyarrow as pa

import pelton

from .common import median_ratios

ROWS = 20_000_000
GROUPS = [10, 1_000, 30_000, 100_000, 300_000, 1_000_000, 3_000_000, 10_000_000, ROWS]
FIXED = ("always", "never")
QUERY = "SELECT count(*), max(n), max(total) FROM (SELECT count(*) n, sum(amount) total FROM t GROUP BY key)"


def _even(groups: int, rows: int, rng: np.random.Generator) -> np.ndarray:
    return rng.permutation(rows) % groups


def _skewed(groups: int, rows: int, rng: np.random.Generator) -> np.ndarray:
    """Every key once, and in the other rows, a key whose chance falls as 1 / rank."""
    popular = np.exp(rng.random(rows - groups) * np.log(groups)).astype(np.int64)
    return rng.permutation(np.concatenate([np.arange(groups), popular % groups]))


def _sorted(groups: int, rows: int, rng: np.random.Generator) -> np.ndarray:
    return np.arange(rows) * groups // rows


def _changing(groups: int, rows: int, rng: np.random.Generator) -> np.ndarray:
    """A half in which every key is new, and then one like `_even`."""
    return np.concatenate([-1 - rng.permutation(rows // 2), _even(groups, rows // 2, rng)])


def _changing_back(groups: int, rows: int, rng: np.random.Generator) -> np.ndarray:
    return _changing(groups, rows, rng)[::-1].copy()


SHAPES = {
    "even": _even,
    "skewed": _skewed,
    "sorted": _sorted,
    "unique, then even": _changing,
    "even, then unique": _changing_back,
}


def measure(shape: str, groups: int) -> dict[str, float]:
    """The time of "adaptive" over that of each fixed strategy."""
    rng = np.random.default_rng(1)
    with pelton.connect(fusion="always") as db:
        db.register("t", pa.table({"key": SHAPES[shape](groups, ROWS, rng), "amount": rng.random(ROWS)}))
        adaptive, *fixed = (
            lambda strategy=strategy: db.sql(f"SET partial_aggregation = '{strategy}'; {QUERY}").fetchall()
            for strategy in ("adaptive", *FIXED)
        )
        return dict(zip(FIXED, median_ratios(adaptive, fixed, runs=9), strict=True))


Ratios = dict[tuple[str, int], dict[str, float]]


class Sweep:
    params = (list(SHAPES), GROUPS)
    param_names = ("shape", "groups")
    timeout = 3600

    def setup_cache(self) -> Ratios:
        return {(shape, groups): measure(shape, groups) for shape in SHAPES for groups in GROUPS}

    def track_share_of_always(self, ratios: Ratios, shape: str, groups: int) -> float:
        return ratios[shape, groups]["always"]

    def track_share_of_never(self, ratios: Ratios, shape: str, groups: int) -> float:
        return ratios[shape, groups]["never"]

    def track_share_of_the_better(self, ratios: Ratios, shape: str, groups: int) -> float:
        return max(ratios[shape, groups].values())

    track_share_of_always.unit = track_share_of_never.unit = track_share_of_the_better.unit = "ratio"


if __name__ == "__main__":
    for name in sys.argv[1:] or SHAPES:
        for count in GROUPS:
            ratios = ", ".join(f"{ratio:.2f} over {fixed}" for fixed, ratio in measure(name, count).items())
            print(f"{name}, {count:,} groups: {ratios}", flush=True)
