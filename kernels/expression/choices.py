"""A CASE whose results are all constants, as a dictionary of those and the number of each row's branch."""

import struct
from collections.abc import Callable
from dataclasses import replace
from itertools import accumulate

from pelton.kernels.compiler.memory import I64, U8, Text
from pelton.kernels.compiler.primitives import choose, make_text
from pelton.kernels.declarations.scalar import call, native
from pelton.kernels.expression.nodes import Computed, Node
from pelton.kernels.vectors.comparing import last_not_above, text_order
from pelton.kernels.vectors.raw import vector_of
from pelton.kernels.vectors.vector import AnyVector, Batch, DictionaryVector, Selection, storage
from pelton.planner.logical.expressions import Case, Compare, Comparison, Expr, Literal
from pelton.planner.types import BLOB, UINTEGER, Family

_LEAST_SEARCHED = 9


class ConstantChoice(Computed):
    def __init__(self, case: Case, branches: Expr, node: Callable[[Expr], Node]) -> None:
        self._results = vector_of(
            [each.value for each in _results(case) if isinstance(each, Literal)], case.type
        )
        self._branches = node(branches)

    def compute(self, batch: Batch) -> AnyVector:
        branches = self._branches.evaluate(batch).flat()
        return DictionaryVector(self._results, Selection(branches.data, branches.rows, branches))


def branch_numbers(case: Case) -> Expr | None:
    """What numbers each row's branch, if all results are constants and that is the quicker way."""
    if case.type.is_nested or not all(isinstance(each, Literal) for each in _results(case)):
        return None
    numbers = [Literal(at, UINTEGER) for at in range(len(case.branches) + 1)]
    if searched := _searched([condition for condition, _ in case.branches]):
        return searched
    branches = tuple(
        (condition, number) for (condition, _), number in zip(case.branches, numbers, strict=False)
    )
    return Case(branches, numbers[-1]) if case.type.is_text else None


def _results(case: Case) -> list[Expr]:
    return [*(result for _, result in case.branches), case.otherwise]


def _searched(conditions: list[Expr]) -> Expr | None:
    """Where many conditions each compare one value with a constant, search the constants for it."""
    subjects, places = set(), dict[int | bytes, int]()
    for at, condition in enumerate(conditions):
        match condition:
            case Compare(Comparison.EQUAL, subject, Literal(int() | str() as value)):
                subjects.add(subject)
                places.setdefault(value.encode() if isinstance(value, str) else value, at)
            case _:
                return None
    subject, keys = subjects.pop(), sorted(places)
    is_text = subject.type.family is Family.TEXT
    if (
        subjects
        or len(keys) < _LEAST_SEARCHED
        or not (is_text or storage(subject.type).register == "integer")
    ):
        return None
    table = [places[key] for key in keys] + [len(conditions)]
    ends = list(accumulate(len(key) for key in keys if isinstance(key, bytes)))
    words = [len(keys), *table, *([0, *ends] if is_text else keys)]
    content = struct.pack(f"{len(words)}q", *words) + b"".join(key for key in keys if isinstance(key, bytes))
    made = call(_place_of_text if is_text else _place_of_integer, [subject, Literal(content, BLOB)], UINTEGER)
    return replace(made, function=replace(made.function, strict=False))


@native()
def _place_of_integer(key: int, table: Text, is_present: bool, has_table: bool) -> int:
    """The table has the number of keys, a branch for each and one for any other, and the keys in order."""
    count, branches = I64(table.data)[0], I64(table.data) + 1
    keys = branches + (count + 1)
    at = last_not_above(keys, count, key)
    return branches[choose(is_present & (keys[at] == key), at, count)]


@native()
def _place_of_text(key: Text, table: Text, is_present: bool, has_table: bool) -> int:
    """Here the keys are where each text starts and the last ends, and then the texts."""
    count, branches = I64(table.data)[0], I64(table.data) + 1
    starts, low, high = branches + (count + 1), 0, count * is_present
    while low < high:
        middle = low + high >> 1
        order = text_order(
            make_text(U8(starts + (count + 1)) + starts[middle], starts[middle + 1] - starts[middle]), key
        )
        if order == 0:
            return branches[middle]
        low, high = choose(order < 0, middle + 1, low), choose(order < 0, high, middle)
    return branches[count]
