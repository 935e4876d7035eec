"""Elements and slices of lists, and the same of texts."""

from pelton.kernels.compiler.declare import helper, kernel
from pelton.kernels.compiler.memory import I32, Text, Texts
from pelton.kernels.compiler.primitives import narrow, remainder
from pelton.kernels.declarations.scalar import call, macro, native
from pelton.kernels.declarations.vector import Invocation, on_vectors, vector_call
from pelton.kernels.functions.scalar.nested.common import ANY, LIST, as_list, equal, number
from pelton.kernels.functions.scalar.nested.lists import list_reverse, list_zip
from pelton.kernels.functions.scalar.nested.searching import without_nulls
from pelton.kernels.functions.scalar.texts.scanning import after_characters, count_characters
from pelton.kernels.values.nested import guards
from pelton.kernels.values.nested.building import field, item_at, unless_null
from pelton.kernels.values.nested.decoding import decoded, integer_value
from pelton.kernels.values.nested.encoding import NULL_ITEM
from pelton.kernels.values.nested.mapping import flat_map, kept, only_if
from pelton.kernels.values.nested.spans import join, split
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.items import after_items, between, count_items
from pelton.kernels.vectors.raw import vector_of
from pelton.kernels.vectors.vector import Vector
from pelton.planner.errors import NotSupportedError, ProgrammingError
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Case, Compare, Comparison, Expr, Not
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
    return decoded(item_at(elements, position), element_of(elements.type))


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
        raise NotSupportedError("A slice of a BLOB is not supported")
    if not elements.type.is_list:
        raise ProgrammingError(f"Cannot slice {elements.type}" + " with a step" * bool(step))
    elements = cast(elements, list_of(element_of(elements.type)))
    if step is None:
        return call(_items, [elements, first, last], elements.type)
    stride = cast(step, BIGINT)
    backwards = Compare(Comparison.LESS, stride, number(0)), list_reverse(list_slice(elements, last, first))
    every = guards.nonzero_step(
        Case((backwards,), list_slice(elements, first, last)), Not(equal(stride, number(0)))
    )
    return kept(every, lambda each: call(_is_on_step, [each.position, stride], BOOLEAN))


@helper
def _skipped_and_taken(first: int, last: int, count: int) -> tuple[int, int]:
    skipped = max(first + count if first < 0 else first - 1, 0)
    return skipped, max(last + count + 1 if last < 0 else last, 0) - skipped


@native()
def _items(items: Text, first: int, last: int) -> Text:
    skipped, taken = _skipped_and_taken(first, last, count_items(items) if min(first, last) < 0 else 0)
    start = after_items(items, 0, skipped)
    return between(items, start, after_items(items, start, taken))


@native()
def _characters(text: Text, first: int, last: int) -> Text:
    skipped, taken = _skipped_and_taken(first, last, count_characters(text.data, len(text)))
    start = after_characters(text, 0, skipped)
    return between(text, start, after_characters(text, start, max(taken, 0)))


@native()
def _is_on_step(position: int, step: int) -> bool:
    return -1 <= step <= 1 or remainder(position - 1, step) == 0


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
    return vector_call(_selected, [elements, unless_null(elements, without_nulls(positions))], elements.type)


@on_vectors()
def _selected(invocation: Invocation, lists: Vector, positions: Vector) -> Vector:
    (spans, items), (wanted, numbers) = split(lists), split(positions)
    chosen = Vector(BLOB, numbers.rows, allocate(BLOB.width * numbers.rows))
    null = vector_of([NULL_ITEM.value], BLOB)
    _choose_items(items.data, spans.offsets, numbers.data, wanted.offsets, lists.rows, null.data, chosen.data)
    return join(wanted, chosen, invocation.call.type, positions)


@kernel
def _choose_items(
    items: Texts, offsets: I32, numbers: Texts, number_offsets: I32, rows: int, null: Texts, chosen: Texts
) -> None:
    for row in range(rows):
        for place in range(number_offsets[row], number_offsets[row + 1]):
            position = narrow(integer_value(numbers[place])[0])
            is_within = 1 <= position <= offsets[row + 1] - offsets[row]
            chosen[place] = items[offsets[row] + position - 1] if is_within else null[0]


@macro(
    "list_where array_where", (LIST, list_of(BOOLEAN)), examples={"list_where([4, 5], [false, true])": [5]}
)
def list_where(elements: Expr, mask: Expr) -> Expr:
    """The elements at the positions where the second list is true."""
    elements = as_list(elements)
    pairs = unless_null(elements, unless_null(mask, list_zip(without_nulls(mask), elements)))
    return flat_map(
        pairs, lambda each: only_if(field(each.value, 0), item_at(each.value, number(2))), elements.type
    )
