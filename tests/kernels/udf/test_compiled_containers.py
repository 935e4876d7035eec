"""Lists, dicts, sets and exceptions in compiled functions."""

import inspect
import itertools
import math
import random
import statistics

import numpy as np
import pytest
from compiled import compare_with_python
from container_samples import SAMPLES, Order
from numpy.typing import NDArray

import pelton

ORDINARY = {
    int: [0, 1, 2, -2, 499],
    str: ["", "a", "tea"],
    list[int]: [[], [1, 2], [2, 1, 2, 5], [3, 0], [*range(40, -3, -1)]],
    list[float]: [[], [2.5], [1.0, -0.0, 0.0, 3.5, 1.0], [number * 37 % 11 / 7 for number in range(300)]],
    list[str]: [[], ["a"], ["tea", "año", "tea", "", "a rather long name \0\1"], [*"the quick brown fox"]],
    list[list[int]]: [[], [[1, 2], []]],
    list[Order]: [
        [],
        [{"item": "tea", "sizes": [1, 2], "price": 2.5}, {"item": "año", "sizes": [], "price": 1}],
    ],
    dict[str, float]: [{}, {"tea": 1.5, "a rather long name": 2.0}],
}
AWKWARD = {
    int: [7, 2**63 - 1, -(2**63)],
    str: ["é"],
    list[int]: [[1, None], [None], [2**63 - 1, 1]],
    list[float]: [[None, 1.0], [math.nan, 1.0, math.nan, 0.5], [math.inf, -math.inf]],
    list[str]: [[None, "a"], [None], ["x" * 100_000, "y"]],
    list[list[int]]: [[None, [None]]],
    list[Order]: [[None], [{"item": None, "sizes": None, "price": None}]],
    dict[str, float]: [{"tea": None}, [("tea", 1.0), ("a", 2.0), ("tea", 3.0)]],
}


@pytest.fixture(scope="module")
def threads():
    with pelton.connect(workers=1, executor="threads") as connection:
        yield connection


# Each sample takes seconds to compile, so only these are in `make test`.
QUICK = {
    "changing_lists",
    "many_keys",
    "changing_structs",
    "records",
    "constant_tables",
    "recursing",
    "catching",
}


@pytest.mark.parametrize(
    "function",
    [
        pytest.param(each, id=each.__name__, marks=[] if each.__name__ in QUICK else pytest.mark.slow)
        for each in SAMPLES
    ],
)
def test_sample_agrees_with_python(threads, function):
    kinds = [each.annotation for each in inspect.signature(function).parameters.values()][1:]
    rows = list(itertools.product(range(function.choices), *(ORDINARY[kind] for kind in kinds)))
    answered, left = compare_with_python(threads, function, rows)
    assert answered > len(rows) / 2
    assert left == len(rows) - answered, "only rows that raise go to Python"
    every = (ORDINARY[kind] + AWKWARD[kind] for kind in kinds)
    compare_with_python(threads, function, list(itertools.product(range(function.choices), *every)))


def test_a_list_is_passed_as_an_array_and_added_in_numpys_order(threads):
    def summary(values: NDArray[np.float64], counts: NDArray[np.int64] | None) -> NDArray[np.float64]:
        return np.array(
            [values.sum(), values.std(), np.percentile(values, 37), 0 if counts is None else counts.mean()]
        )

    draw = random.Random(1)
    lengths = [*range(1, 300), 1000, 4097, 8192]
    rows = [
        ([draw.lognormvariate(0, 9) for _ in range(n)], [2**60 + 1, n] if n % 2 else None) for n in lengths
    ]
    assert compare_with_python(threads, summary, rows) == (len(rows), 0)
    assert compare_with_python(threads, summary, [([0.1] * 9000, None), ([None], [1]), ([1.0], [None])]) == (
        2,
        3,
    )


def test_exact_sums(threads):
    def sums(xs: list[float]) -> list[float]:
        return [math.fsum(xs), statistics.mean(xs)]

    draw = random.Random(2)
    makers = [
        draw.random,
        lambda: round(draw.uniform(-99, 99), 2),
        lambda: draw.choice([-1, 1, 3]) * 2.0 ** draw.randint(-60, 60),
    ]
    rows = [([make() for _ in range(draw.randint(1, 12))],) for make in makers for _ in range(3000)]
    answered, left = compare_with_python(threads, sums, rows)
    assert answered == len(rows) and left < len(rows) / 5


class Positive:
    def __set__(self, instance, value):
        instance.kept = abs(value)

    def __get__(self, instance, owner):
        return instance.kept


class Box:
    size = Positive()

    def __init__(self, size):
        self.size = size


def test_what_a_stand_in_would_get_wrong_goes_to_python(threads):
    def tricky(op: int, text: str) -> int:
        if op == 0:
            numbers, total = map(int, text.split()), 0
            for _ in range(3):
                try:
                    total += next(numbers, 100)
                except ValueError:
                    total += 10
            return total
        if op == 1:
            return Box(-len(text)).size
        same, previous = 0, None
        for _ in text:
            current = [1, 2]
            same, previous = same + (current is previous), current
        return same

    rows = list(itertools.product(range(3), ["1 2", "1 x 3"]))
    assert compare_with_python(threads, tricky, rows) == (6, 3)
