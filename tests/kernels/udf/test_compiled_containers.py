"""Lists, dicts, sets and exceptions in compiled functions."""

import inspect
import itertools
import math

import pytest
from compiled import compare_with_python
from container_samples import SAMPLES

import pelton

ORDINARY = {
    int: [0, 1, 2, -2, 499],
    str: ["", "a", "tea"],
    list[int]: [[], [1, 2], [2, 1, 2, 5], [3, 0], [*range(40, -3, -1)]],
    list[float]: [[], [2.5], [1.0, -0.0, 0.0, 3.5, 1.0], [number * 37 % 11 / 4 for number in range(30)]],
    list[str]: [[], ["a"], ["tea", "año", "tea", "", "a rather long name \0\1"], [*"the quick brown fox"]],
    list[list[int]]: [[], [[1, 2], []]],
}
AWKWARD = {
    int: [7, 2**63 - 1, -(2**63)],
    str: ["é"],
    list[int]: [[1, None], [None], [2**63 - 1, 1]],
    list[float]: [[None, 1.0], [math.nan, 1.0, math.nan, 0.5], [math.inf, -math.inf]],
    list[str]: [[None, "a"], [None], ["x" * 100_000, "y"]],
    list[list[int]]: [[None, [None]]],
}


@pytest.fixture(scope="module")
def threads():
    with pelton.connect(workers=1, executor="threads") as connection:
        yield connection


@pytest.mark.parametrize("function", SAMPLES, ids=lambda function: function.__name__)
def test_sample_agrees_with_python(threads, function):
    kinds = [each.annotation for each in inspect.signature(function).parameters.values()][1:]
    rows = list(itertools.product(range(function.choices), *(ORDINARY[kind] for kind in kinds)))
    answered, left = compare_with_python(threads, function, rows)
    assert answered > len(rows) / 2
    assert left == len(rows) - answered, "only rows that raise go to Python"
    every = (ORDINARY[kind] + AWKWARD[kind] for kind in kinds)
    compare_with_python(threads, function, list(itertools.product(range(function.choices), *every)))
