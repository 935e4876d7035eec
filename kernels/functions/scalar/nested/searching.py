"""Finding values in lists, and lists as sets."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I32, U32, Bools, Pointer, Texts
from pelton.kernels.declarations.scalar import macro
from pelton.kernels.declarations.vector import Invocation, on_vectors, vector_call
from pelton.kernels.functions.scalar.nested.common import (
    ANY,
    LIST,
    alike,
    as_list,
    equal,
    number,
    with_element,
)
from pelton.kernels.functions.scalar.nested.lists import concatenated
from pelton.kernels.functions.scalar.nested.ordering import distinct_by, itself
from pelton.kernels.keys.packing import comparable
from pelton.kernels.values.nested import guards
from pelton.kernels.values.nested.building import length, unless_null
from pelton.kernels.values.nested.encoding import has_twins
from pelton.kernels.values.nested.mapping import Element, kept, transformed
from pelton.kernels.vectors.assembling import validity_of
from pelton.kernels.vectors.buffers import allocate, ones
from pelton.kernels.vectors.comparing import texts_equal
from pelton.kernels.vectors.nested import ListVector
from pelton.kernels.vectors.vector import AnyVector, Vector, storage
from pelton.planner.logical.expressions import And, Call, Case, Compare, Comparison, Expr, IsNull, Not
from pelton.planner.types import BOOLEAN, INTEGER, INTERVAL, NULL, UBIGINT, SqlType

Values = TypeVar("Values", bound=Pointer[Any])

# Searching one list for each element of another beats sorting, unless both are longer than this.
_MOST_SEARCHED = number(64)


def position_in(elements: Expr, value: Expr) -> Expr:
    """The first position of a value in a list of its type, or NULL if it has none. NULL equals NULL here."""
    return _search(_position, elements, value, INTEGER)


def _search(code: Callable[..., AnyVector], elements: Expr, value: Expr, type: SqlType) -> Call:
    if value.type is INTERVAL or has_twins(value.type):
        elements, value = transformed(elements, lambda each: comparable(each.value)), comparable(value)
    return vector_call(code, [elements, value], type)


@on_vectors()
def _position(invocation: Invocation, lists: ListVector, values: Vector) -> Vector:
    lists, rows = lists.compact(), lists.rows
    elements, positions, found = lists.child.flat(), allocate(I32.width * rows), allocate(rows)
    find = _find_texts if values.type.is_text else _find_numbers.of(storage(values.type))
    find(lists.starts, lists.ends, elements.data, elements.validity(), values.data, rows, positions)
    _settle(lists.starts, lists.ends, elements.validity(), values.validity(), rows, positions, found)
    return Vector(INTEGER, rows, positions, found)


@kernel
def _find_numbers(
    starts: U32, ends: U32, elements: Values, valid: Bools, values: Values, rows: int, positions: I32
) -> None:
    for row in range(rows):
        value, position = values[row], 0
        for place in range(starts[row], ends[row]):
            element = elements[place]
            if ((element == value) | ((element != element) & (value != value))) & valid[place]:
                position = place - starts[row] + 1
                break
        positions[row] = position


@kernel
def _find_texts(
    starts: U32, ends: U32, elements: Texts, valid: Bools, values: Texts, rows: int, positions: I32
) -> None:
    for row in range(rows):
        value, position = values[row], 0
        for place in range(starts[row], ends[row]):
            if texts_equal(elements[place], value) & valid[place]:
                position = place - starts[row] + 1
                break
        positions[row] = position


@kernel
def _settle(
    starts: U32, ends: U32, valid: Bools, has_value: Bools, rows: int, positions: I32, found: Bools
) -> None:
    """Seek NULL in the rows that have no value, and flag the rows that have found a position."""
    for row in range(rows):
        if not has_value[row]:
            positions[row] = _first_null(valid, starts[row], ends[row])
        found[row] = positions[row] != 0


@helper
def _first_null(valid: Bools, start: int, end: int) -> int:
    for place in range(start, end):
        if not valid[place]:
            return place - start + 1
    return 0


def lacks_nulls(elements: Expr) -> Expr:
    """Whether no element of a list is NULL."""
    return vector_call(_lacks_nulls, [elements], BOOLEAN)


@on_vectors()
def _lacks_nulls(invocation: Invocation, lists: ListVector) -> Vector:
    valid = validity_of(lists.child)
    flags = allocate(lists.rows) if valid else ones(lists.rows)
    if valid:
        _flag_whole(lists.starts, lists.ends, valid, lists.rows, flags)
    return Vector(BOOLEAN, lists.rows, flags)


@kernel
def _flag_whole(starts: U32, ends: U32, valid: Bools, rows: int, flags: Bools) -> None:
    for row in range(rows):
        flags[row] = _first_null(valid, starts[row], ends[row]) == 0


def without_nulls(elements: Expr) -> Expr:
    """The list, with a check that fails if it holds a NULL."""
    return guards.no_nulls(elements, lacks_nulls(elements))


def is_present(each: Element) -> Expr:
    return Not(IsNull(each.value))


@macro(
    "list_position list_indexof array_position array_indexof",
    (LIST, ANY),
    examples={"list_position([4, 5], 5)": 2, "list_position([4, NULL], NULL)": 2},
)
def list_position(elements: Expr, value: Expr) -> Expr:
    """The first position of a value, or NULL if the list lacks it."""
    return position_in(*with_element(elements, value))


@macro(
    "list_contains list_has array_contains array_has contains",
    (LIST, ANY),
    examples={"list_contains([4, NULL], 5)": False, "4 IN [4, 5]": True},
)
def list_contains(elements: Expr, value: Expr) -> Expr:
    """Whether the list holds a value. Also written `value IN list`."""
    elements, value = with_element(elements, value)
    made = _search(_contains, elements, value, BOOLEAN)
    return replace(made, function=replace(made.function, finds_member=True))


@on_vectors()
def _contains(invocation: Invocation, lists: ListVector, values: Vector) -> Vector:
    """Seeking NULL leaves the answer in doubt, unless the list is empty."""
    found, valid = _position(invocation, lists, values).valid, allocate(lists.rows)
    _flag_known(lists.starts, lists.ends, lists.validity(), values.validity(), lists.rows, valid)
    return Vector(BOOLEAN, lists.rows, found, valid if lists.valid or values.valid else 0)


@kernel
def _flag_known(starts: U32, ends: U32, has_list: Bools, has_value: Bools, rows: int, valid: Bools) -> None:
    for row in range(rows):
        valid[row] = has_list[row] & (has_value[row] | (starts[row] == ends[row]))


@macro("list_distinct array_distinct", (LIST,), examples={"list_distinct([4, NULL, 4])": [4]})
def list_distinct(elements: Expr) -> Expr:
    """Each element that isn't NULL, once."""
    if elements.type is NULL:
        return elements
    return distinct_by(kept(elements, is_present), itself)


@macro("list_unique array_unique", (LIST,), examples={"list_unique([4, NULL, 4, 5])": 2})
def list_unique(elements: Expr) -> Expr:
    """The number of distinct elements that aren't NULL."""
    return length(list_distinct(elements), UBIGINT)


def _among(elements: Expr, others: Expr, *, wanted: bool = True) -> Expr:
    """The elements, NULL aside, that `others` holds, or else those that it lacks. Any may repeat."""
    elements, others = alike(as_list(elements), as_list(others))

    def test(each: Element) -> Expr:
        lacks = IsNull(position_in(others, each.value))
        return And((is_present(each), Not(lacks) if wanted else lacks))

    lacking = _beyond(elements, others)
    are_long = And(
        tuple(Compare(Comparison.GREATER, length(each), _MOST_SEARCHED) for each in (elements, others))
    )
    return Case(((are_long, _beyond(elements, lacking) if wanted else lacking),), kept(elements, test))


def _beyond(elements: Expr, others: Expr) -> Expr:
    """The distinct elements that `others` lacks, by sorting: of both lists', they come last."""
    both, count = list_distinct(concatenated([others, elements], strict=True)), length(list_distinct(others))
    return kept(both, lambda each: Compare(Comparison.GREATER, each.position, count))


@macro("list_intersect array_intersect", (LIST, LIST), examples={"list_intersect([4, 5, 4], [4, 6])": [4]})
def list_intersect(elements: Expr, others: Expr) -> Expr:
    """Each element that both lists hold, once, and never NULL."""
    return list_distinct(_among(elements, others))


@macro("list_has_any array_has_any &&", (LIST, LIST), examples={"[4, 5] && [5, 6]": True})
def has_any(elements: Expr, others: Expr) -> Expr:
    """Whether the lists share an element that isn't NULL."""
    return unless_null(others, Not(equal(length(_among(elements, others)), number(0))))


@macro("list_has_all array_has_all @>", (LIST, LIST), examples={"[4, 5] @> [5, NULL]": True})
def has_all(elements: Expr, others: Expr) -> Expr:
    """Whether the first list holds every element of the second that isn't NULL."""
    return unless_null(elements, equal(length(_among(others, elements, wanted=False)), number(0)))


@macro("<@", (LIST, LIST), examples={"[5] <@ [4, 5]": True})
def is_within(elements: Expr, others: Expr) -> Expr:
    """`@>`, with its operands swapped."""
    return has_all(others, elements)
