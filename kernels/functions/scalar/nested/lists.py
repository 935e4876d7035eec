"""Making lists, and putting them together."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8, Text
from pelton.kernels.compiler.primitives import copy_bytes, make_text
from pelton.kernels.declarations.scalar import Space, call, macro, native
from pelton.kernels.functions.scalar.constants import TOO_MANY
from pelton.kernels.functions.scalar.nested.common import ANY, LIST, UNTYPED_NULL, alike, as_list, number
from pelton.kernels.values.nested.building import joined, length, or_empty, packed, retyped, unless_null
from pelton.kernels.values.nested.encoding import encoded
from pelton.kernels.values.nested.mapping import flat_map
from pelton.kernels.vectors.items import after_items, count_items, item_end
from pelton.planner.errors import NotSupportedError, ProgrammingError
from pelton.planner.logical.catalog import Wildcard
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import FALSE, Coalesce, Expr, Literal
from pelton.planner.types import BIGINT, BLOB, BOOLEAN, END_TAG, NESTED_TAG, NULL, NULL_TAG
from pelton.planner.types.items import NULL_ITEM
from pelton.planner.types.nested_types import array_of, element_of, list_of, struct_of


@macro("list_value list_pack", (Wildcard.COMMON,), (), examples={"[1, NULL]": [1, None]}, variadic=True)
def list_value(*values: Expr) -> Expr:
    """A list of the values, also written in square brackets."""
    return packed(values, list_of(values[0].type if values else NULL))


@macro("array_value", (Wildcard.COMMON,), examples={"array_value(1, 2)": (1, 2)}, variadic=True)
def array_value(*values: Expr) -> Expr:
    """An array of the values, whose size is part of its type."""
    return packed(values, array_of(values[0].type, len(values)))


@macro("array_length len length char_length character_length", (LIST,), examples={"len([1, NULL])": 2})
def list_length(elements: Expr) -> Expr:
    """The number of elements."""
    return length(elements)


@macro("array_length", (LIST, BIGINT), examples={"array_length([[1, 2]], 1)": 1}, constants=(1,))
def dimension_length(elements: Expr, dimension: Literal) -> Expr:
    """The number of elements in the first dimension, or in a further one of arrays."""
    if not isinstance(dimension.value, int) or dimension.value == 1:
        return unless_null(dimension, length(elements))
    type = elements.type
    for _ in range(dimension.value - 1):
        type = element_of(type) if type.is_list else NULL
        if not type.size:
            break
    if not type.size:
        raise NotSupportedError(
            f"array_length of dimension {dimension.value} of {elements.type} is not supported"
        )
    return unless_null(elements, number(type.size))


@macro(
    "list_concat list_cat array_concat array_cat concat",
    (LIST,),
    examples={"list_concat([1], NULL, [2])": [1, 2]},
    variadic=True,
)
def list_concat(*lists: Expr) -> Expr:
    """The elements of the lists that aren't NULL, one after another."""
    lists = tuple(alike(*lists))
    return (
        UNTYPED_NULL if lists[0].type is NULL else joined([or_empty(each) for each in lists], lists[0].type)
    )


@macro("|| + add", (LIST, LIST), examples={"[1] || [2]": [1, 2]})
def concatenate(left: Expr, right: Expr) -> Expr:
    """One list after the other."""
    lists = alike(left, right)
    return joined(lists, lists[0].type)


@macro("list_append array_append array_push_back", (LIST, ANY), examples={"list_append([1], 2)": [1, 2]})
def list_append(elements: Expr, value: Expr) -> Expr:
    """The list with one more element at its end. A NULL list counts as empty."""
    return list_concat(elements, list_value(value))


@macro("list_prepend array_prepend", (ANY, LIST), examples={"list_prepend(1, [2])": [1, 2]})
def list_prepend(value: Expr, elements: Expr) -> Expr:
    """The list with one more element at its start. A NULL list counts as empty."""
    return list_concat(list_value(value), elements)


@macro("array_push_front", (LIST, ANY), examples={"array_push_front([2], 1)": [1, 2]})
def push_front(elements: Expr, value: Expr) -> Expr:
    """`list_prepend`, with the list first."""
    return list_prepend(value, elements)


@macro("flatten", (LIST,), examples={"flatten([[1], NULL, [2, 3]])": [1, 2, 3]})
def flatten(lists: Expr) -> Expr:
    """The elements of a list's lists, one after another."""
    inner = element_of(lists.type)
    if inner is NULL:
        return lists if lists.type is NULL else flat_map(lists, lambda _: Literal(b"", BLOB), lists.type)
    if not inner.is_list:
        raise ProgrammingError(f"flatten takes a list of lists, not {lists.type}")
    return flat_map(lists, lambda each: each.value, list_of(element_of(inner)))


@macro("list_reverse array_reverse", (LIST,), examples={"list_reverse([1, 2])": [2, 1]})
def list_reverse(elements: Expr) -> Expr:
    """The elements from last to first."""
    return elements if elements.type is NULL else call(_reversed, [elements], elements.type)


@native(size=Space(per_byte=1))
def _reversed(space: U8, items: Text) -> Text:
    start = 0
    while start < len(items):
        end = item_end(items, start)
        copy_bytes(space + (len(items) - end), items.data + start, end - start)
        start = end
    return make_text(space, len(items))


@macro(
    "list_resize array_resize", (LIST, ANY), (LIST, ANY, ANY), examples={"list_resize([1], 3, 0)": [1, 0, 0]}
)
def list_resize(elements: Expr, size: Expr, filler: Expr = UNTYPED_NULL) -> Expr:
    """The list cut to a size, or padded to it with NULL or the third argument."""
    if elements.type is NULL:
        return elements
    count, item = Coalesce((cast(size, BIGINT), number(0))), encoded(cast(filler, element_of(elements.type)))
    return call(_resized, [elements, count, item], elements.type)


@helper
def _resized_size(items: Text, count: int, filler: Text) -> int:
    return len(items) + min(max(count, 0), TOO_MANY) * len(filler)


@native(size=_resized_size, fails="A list can't be resized to {1} elements")
def _resized(space: U8, items: Text, count: int, filler: Text) -> tuple[Text, bool]:
    end = after_items(items, 0, count)
    copy_bytes(space, items.data, end)
    for _ in range(count_items(items), count):
        copy_bytes(space + end, filler.data, len(filler))
        end += len(filler)
    return make_text(space, end), count >= 0


@macro(
    "list_zip array_zip", (ANY,), examples={"list_zip([1, 2], ['a'])": [(1, "a"), (2, None)]}, variadic=True
)
def list_zip(*lists: Expr) -> Expr:
    """Tuples of the elements at each position. Short lists are padded, unless a last argument is true."""
    cuts: Expr = FALSE
    if lists[-1].type is BOOLEAN:
        lists, cuts = lists[:-1], Coalesce((lists[-1], FALSE))
    if not lists or not all(as_list(each).type.is_list for each in lists):
        raise ProgrammingError("list_zip takes lists, and then perhaps a boolean")
    rows: Expr = Literal(b"", BLOB)
    for width, each in enumerate(lists):
        blank = Literal(NULL_ITEM * width, BLOB)
        rows = call(_widened, [rows, or_empty(each), blank, cuts if width else FALSE], BLOB)
    return retyped(rows, list_of(struct_of(None, [element_of(each.type) for each in lists])))


@helper
def _widened_size(rows: Text, column: Text, blank: Text, cuts: bool) -> int:
    return 2 * len(rows) + len(column) + count_items(column) * (len(blank) + 2)


@native(size=_widened_size)
def _widened(space: U8, rows: Text, column: Text, blank: Text, cuts: bool) -> Text:
    """Each tuple of `rows` with one more field from `column`. A missing row has the fields `blank`."""
    row, cell, end = 0, 0, 0
    while (row < len(rows)) + (cell < len(column)) > cuts:
        row_end, cell_end = item_end(rows, row), item_end(column, cell)
        fields = make_text(rows.data + row + 1, max(row_end - row - 2, 0)) if row < row_end else blank
        space[end] = NESTED_TAG
        copy_bytes(space + end + 1, fields.data, len(fields))
        end += 1 + len(fields)
        space[end] = NULL_TAG
        copy_bytes(space + end, column.data + cell, cell_end - cell)
        end += max(cell_end - cell, 1)
        space[end] = END_TAG
        row, cell, end = row_end, cell_end, end + 1
    return make_text(space, end)
