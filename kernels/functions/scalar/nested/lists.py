"""Making lists, and putting them together."""

from collections.abc import Sequence

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import I64, U32, Bools
from pelton.kernels.compiler.primitives import choose
from pelton.kernels.declarations.scalar import macro
from pelton.kernels.declarations.vector import Invocation, on_vectors, vector_call
from pelton.kernels.functions.scalar.nested.common import ANY, LIST, UNTYPED_NULL, alike, as_list, number
from pelton.kernels.values.nested.building import length, packed, unless_null
from pelton.kernels.vectors.assembling import appended, both_valid, masked, padded, transposed
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.from_bytes import as_lists
from pelton.kernels.vectors.nested import ListVector, StructVector
from pelton.kernels.vectors.spans import Spans
from pelton.kernels.vectors.vector import AnyVector, DictionaryVector, Selection, Vector
from pelton.planner.errors import (
    BinderException,
    NotImplementedException,
)
from pelton.planner.logical.catalog import Wildcard
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import FALSE, Coalesce, Expr, Literal
from pelton.planner.types import BIGINT, BOOLEAN, NULL, SqlType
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
        raise NotImplementedException(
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
    return UNTYPED_NULL if lists[0].type is NULL else concatenated(lists)


@macro("|| + add", (LIST, LIST), examples={"[1] || [2]": [1, 2]})
def concatenate(left: Expr, right: Expr) -> Expr:
    """One list after the other."""
    lists = alike(left, right)
    return UNTYPED_NULL if lists[0].type is NULL else concatenated(lists, strict=True)


def concatenated(lists: Sequence[Expr], *, strict: bool = False) -> Expr:
    """Lists or maps of one type, one after another. A NULL is empty, or if `strict`, gives NULL."""
    return vector_call(_concatenated, lists, lists[0].type, strict=strict)


@on_vectors()
def _concatenated(invocation: Invocation, *lists: ListVector) -> AnyVector:
    type, rows, valid = invocation.call.type, invocation.rows, 0
    for each in lists if invocation.call.function.strict else ():
        valid = both_valid(valid, each.valid, rows)
    whole = _flat_lists(type, Spans.even(rows, len(lists)), transposed(type, lists, rows))
    return masked(whole, valid, lists)


def _flat_lists(
    type: SqlType, outer: Spans, lists: AnyVector, valid: int = 0, owner: object = None
) -> ListVector:
    """For each of the `outer` spans, the elements of its `lists`."""
    inner = as_lists(lists)
    spans, elements = inner.packed()
    offsets = Selection(outer.offsets, outer.rows + 1).gather(U32.width, spans.offsets)
    return ListVector.of_offsets(type, outer.rows, offsets, spans.items, elements, valid, owner)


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
        return lists if lists.type is NULL else unless_null(lists, Literal(b"", lists.type))
    if not inner.is_list:
        raise BinderException(f"flatten takes a list of lists, not {lists.type}")
    return vector_call(_flattened, [lists], list_of(element_of(inner)), strict=True)


@on_vectors()
def _flattened(invocation: Invocation, lists: ListVector) -> AnyVector:
    return _flat_lists(invocation.call.type, *lists.packed(), lists.valid, lists)


@macro("repeat", (LIST, BIGINT), examples={"repeat([1], 2)": [1, 1]})
def repeat_list(elements: Expr, count: Expr) -> Expr:
    """A list's elements so many times over."""
    if elements.type is NULL:
        return elements
    return vector_call(_repeated, [elements, count], elements.type, strict=True)


@on_vectors()
def _repeated(invocation: Invocation, lists: ListVector, counts: Vector) -> AnyVector:
    rows, valid = lists.rows, both_valid(lists.valid, counts.valid, lists.rows)
    filled = allocate(rows)
    _flag_filled(lists.starts, lists.ends, counts.validity(), rows, filled)
    copies = Spans.of_lengths(Vector(BIGINT, rows, counts.data, filled))
    return _flat_lists(lists.type, copies, lists.gather(copies.parents()), valid, (lists, counts))


@kernel
def _flag_filled(starts: U32, ends: U32, valid: Bools, rows: int, filled: Bools) -> None:
    for row in range(rows):
        filled[row] = valid[row] & (starts[row] < ends[row])


@macro(
    "list_resize array_resize", (LIST, ANY), (LIST, ANY, ANY), examples={"list_resize([1], 3, 0)": [1, 0, 0]}
)
def list_resize(elements: Expr, size: Expr, filler: Expr = UNTYPED_NULL) -> Expr:
    """The list cut to a size, or padded to it with NULL or the third argument."""
    if elements.type is NULL:
        return elements
    count = Coalesce((cast(size, BIGINT), number(0)))
    return vector_call(_resized, [elements, count, cast(filler, element_of(elements.type))], elements.type)


@on_vectors(fails="A list can't be resized to {1} elements")
def _resized(invocation: Invocation, lists: ListVector, counts: Vector, fillers: AnyVector) -> AnyVector:
    lists = lists.compact()
    spans, ok = Spans.of_lengths(Vector(BIGINT, lists.rows, counts.data, lists.valid)), allocate(lists.rows)
    places = Selection(allocate(U32.width * spans.items), spans.items)
    _resize(
        lists.starts,
        lists.ends,
        lists.validity(),
        counts.data,
        spans.offsets,
        lists.rows,
        lists.items,
        places.data,
        ok,
    )
    choices = appended(element_of(lists.type), [lists.child, fillers])
    return invocation.checked(lists.holding(lists.type, spans, DictionaryVector(choices, places)), ok)


@kernel
def _resize(
    starts: U32,
    ends: U32,
    valid: Bools,
    counts: I64,
    offsets: U32,
    rows: int,
    fillers: int,
    places: U32,
    ok: Bools,
) -> None:
    """Place each row's elements and then its filler, which follow each other in one column."""
    for row in range(rows):
        shift, ok[row] = starts[row] - offsets[row], counts[row] >= 0 or not valid[row]
        for place in range(offsets[row], offsets[row + 1]):
            places[place] = choose(place + shift < ends[row], place + shift, fillers + row)


@macro(
    "list_zip array_zip", (ANY,), examples={"list_zip([1, 2], ['a'])": [(1, "a"), (2, None)]}, variadic=True
)
def list_zip(*lists: Expr) -> Expr:
    """Tuples of the elements at each position. Short lists are padded, unless a last argument is true."""
    cuts: Expr = FALSE
    if lists[-1].type is BOOLEAN:
        lists, cuts = lists[:-1], Coalesce((lists[-1], FALSE))
    if not lists or not all(as_list(each).type.is_list for each in lists):
        raise BinderException("list_zip takes lists, and then perhaps a boolean")
    type = list_of(struct_of(None, [element_of(each.type) for each in lists]))
    return vector_call(_zipped, [cuts, *lists], type)


@on_vectors()
def _zipped(invocation: Invocation, cuts: Vector, *lists: ListVector) -> AnyVector:
    type, rows = invocation.call.type, invocation.rows
    lengths = Vector(BIGINT, rows, allocate(BIGINT.width * rows))
    for at, each in enumerate(lists):
        _meet_lengths(each.starts, each.ends, cuts.data, rows, at == 0, lengths.data)
    spans = Spans.of_lengths(lengths)
    tuples = StructVector(element_of(type), spans.items, [padded(each, spans) for each in lists])
    return ListVector.of_offsets(type, rows, spans.offsets, spans.items, tuples)


@kernel
def _meet_lengths(starts: U32, ends: U32, cuts: Bools, rows: int, is_first: int, lengths: I64) -> None:
    for row in range(rows):
        own = ends[row] - starts[row]
        lengths[row] = choose(is_first != 0 or (own < lengths[row]) == cuts[row], own, lengths[row])
