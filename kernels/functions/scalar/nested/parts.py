"""Elements and slices of lists, and the same of texts."""

from dataclasses import replace

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I64, U32, Bools, Text
from pelton.kernels.compiler.primitives import choose, is_below
from pelton.kernels.declarations.scalar import call, macro, native
from pelton.kernels.declarations.vector import Invocation, on_vectors, vector_call
from pelton.kernels.functions.scalar.nested.common import ANY, LIST, as_list, number
from pelton.kernels.functions.scalar.nested.lists import list_zip
from pelton.kernels.functions.scalar.nested.searching import without_nulls
from pelton.kernels.functions.scalar.texts.scanning import after_characters, count_characters
from pelton.kernels.values.nested.building import element_at, field, field_of_each, unless_null
from pelton.kernels.values.nested.mapping import kept, transformed
from pelton.kernels.vectors.assembling import both_valid, masked
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.from_bytes import as_lists
from pelton.kernels.vectors.items import between
from pelton.kernels.vectors.nested import ListVector
from pelton.kernels.vectors.spans import MOST_ELEMENTS, Spans, offsets_for
from pelton.kernels.vectors.vector import AnyVector, DictionaryVector, Selection, Vector
from pelton.planner.errors import (
    BinderException,
    NotImplementedException,
)
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Case, Compare, Comparison, Expr
from pelton.planner.types import BIGINT, BLOB, BOOLEAN, NULL, VARCHAR
from pelton.planner.types.nested_types import element_of, list_of


@macro(
    "list_extract list_element array_extract",
    (LIST, BIGINT),
    (VARCHAR, BIGINT),
    examples={"[4, 5, 6][-1]": 6, "'żółw'[2]": "ó"},
)
def list_extract(elements: Expr, position: Expr) -> Expr:
    """The element or character at a position, counted from 1 or back from -1. Also written `list[n]`."""
    if elements.type is VARCHAR:
        return call(_characters, [elements, position, position], VARCHAR)
    return elements if elements.type is NULL else element_at(elements, position)


@macro(
    "list_slice array_slice",
    (ANY, ANY, ANY),
    (ANY, ANY, ANY, ANY),
    examples={"[4, 5, 6][2:]": [5, 6], "[4, 5, 6][3:1:-2]": [6, 4], "'żółw'[2:-2]": "ół"},
)
def list_slice(elements: Expr, first: Expr, last: Expr, step: Expr | None = None) -> Expr:
    """The elements or characters from one position to another, inclusive. Also written `list[a:b:step]`."""
    first, last = cast(first, BIGINT), cast(last, BIGINT)
    if elements.type is NULL:
        return elements
    if elements.type is VARCHAR and step is None:
        return call(_characters, [elements, first, last], VARCHAR)
    if elements.type is BLOB:
        raise NotImplementedException("A slice of a BLOB is not supported")
    if not elements.type.is_list:
        raise BinderException(f"Cannot slice {elements.type}" + " with a step" * bool(step))
    elements = cast(elements, list_of(element_of(elements.type)))
    if step is None:
        return vector_call(_sliced, [elements, first, last], elements.type, strict=True)
    stride = cast(step, BIGINT)
    is_backwards = Compare(Comparison.LESS, stride, number(0))
    ends = Case(((is_backwards, last),), first), Case(((is_backwards, first),), last)
    return vector_call(_strided, [list_slice(elements, *ends), stride], elements.type, strict=True)


@macro("list_reverse array_reverse", (LIST,), examples={"list_reverse([1, 2])": [2, 1]})
def list_reverse(elements: Expr) -> Expr:
    """The elements from last to first."""
    if elements.type is NULL:
        return elements
    made = vector_call(_strided, [elements, number(-1)], elements.type, strict=True)
    return replace(made, function=replace(made.function, can_fail=False))


@helper
def _skipped_and_taken(first: int, last: int, count: int) -> tuple[int, int]:
    skipped = max(first + count if first < 0 else first - 1, 0)
    return skipped, max(last + count + 1 if last < 0 else last, 0) - skipped


@on_vectors()
def _sliced(invocation: Invocation, lists: ListVector, firsts: Vector, lasts: Vector) -> AnyVector:
    starts, ends = offsets_for(lists.rows), offsets_for(lists.rows)
    _narrow_ranges(lists.starts, lists.ends, firsts.data, lasts.data, lists.rows, starts, ends)
    valid = both_valid(firsts.valid, lasts.valid, lists.rows)
    return masked(lists.within(lists.type, starts, ends), valid, (firsts, lasts))


@kernel
def _narrow_ranges(
    starts: U32, ends: U32, firsts: I64, lasts: I64, rows: int, new_starts: U32, new_ends: U32
) -> None:
    for row in range(rows):
        count = ends[row] - starts[row]
        skipped, taken = _skipped_and_taken(firsts[row], lasts[row], count)
        skipped = min(skipped, count)
        new_starts[row] = starts[row] + skipped
        new_ends[row] = starts[row] + skipped + min(max(taken, 0), count - skipped)


@on_vectors(fails="A slice's step cannot be zero")
def _strided(invocation: Invocation, lists: ListVector, steps: Vector) -> AnyVector:
    """Every so many elements, from the first, or for a negative step from the last."""
    lists, rows = as_lists(masked(lists, steps.valid, steps)), lists.rows
    offsets, places, ok = offsets_for(rows), allocate(U32.width * lists.spans().items), allocate(rows)
    count = _stride(lists.starts, lists.ends, lists.validity(), steps.data, rows, offsets, places, ok)
    elements = DictionaryVector(lists.child, Selection(places, count))
    return invocation.checked(lists.holding(lists.type, Spans(offsets, rows, count), elements), ok)


@kernel
def _stride(
    starts: U32, ends: U32, valid: Bools, steps: I64, rows: int, offsets: U32, places: U32, ok: Bools
) -> int:
    count = offsets[0] = 0
    for row in range(rows):
        start, end, step = starts[row], ends[row], max(min(steps[row], MOST_ELEMENTS), -MOST_ELEMENTS)
        place, ok[row] = choose(step < 0, end - 1, start), step != 0 or not valid[row]
        while step != 0 and is_below(place - start, end - start):
            places[count] = place
            count, place = count + 1, place + step
        offsets[row + 1] = count
    return count


@native()
def _characters(text: Text, first: int, last: int) -> Text:
    skipped, taken = _skipped_and_taken(first, last, count_characters(text.data, len(text)))
    start = after_characters(text, 0, skipped)
    return between(text, start, after_characters(text, start, max(taken, 0)))


@macro("array_pop_back", (LIST,), examples={"array_pop_back([4, 5])": [4]})
def pop_back(elements: Expr) -> Expr:
    """All but the last element."""
    return list_slice(elements, number(1), number(-2))


@macro("array_pop_front", (LIST,), examples={"array_pop_front([4, 5])": [5]})
def pop_front(elements: Expr) -> Expr:
    """All but the first element."""
    return list_slice(elements, number(2), number(-1))


@macro(
    "list_select array_select", (LIST, list_of(BIGINT)), examples={"list_select([4, 5], [2, 3])": [5, None]}
)
def list_select(elements: Expr, positions: Expr) -> Expr:
    """The elements at these positions, or NULL for a position outside the list."""
    elements = as_list(elements)
    positions = unless_null(elements, without_nulls(positions))
    return transformed(positions, lambda each: element_at(elements, call(_from_start, [each.value], BIGINT)))


@native()
def _from_start(position: int) -> int:
    return max(position, 0)


@macro(
    "list_where array_where", (LIST, list_of(BOOLEAN)), examples={"list_where([4, 5], [false, true])": [5]}
)
def list_where(elements: Expr, mask: Expr) -> Expr:
    """The elements at the positions where the second list is true."""
    elements = as_list(elements)
    pairs = unless_null(elements, unless_null(mask, list_zip(without_nulls(mask), elements)))
    return field_of_each(kept(pairs, lambda each: field(each.value, 0)), 1)
