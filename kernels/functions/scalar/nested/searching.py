"""Finding values in lists, and lists as sets."""

from pelton.kernels.compiler.memory import Text
from pelton.kernels.compiler.primitives import compare_bytes
from pelton.kernels.declarations.scalar import call, macro, native
from pelton.kernels.functions.scalar.nested.common import (
    ANY,
    LIST,
    alike,
    as_list,
    equal,
    number,
    with_element,
)
from pelton.kernels.functions.scalar.nested.ordering import distinct_by
from pelton.kernels.values.nested import guards
from pelton.kernels.values.nested.building import (
    NO_ITEMS,
    items_after,
    joined,
    length,
    or_empty,
    retyped,
    unless_null,
)
from pelton.kernels.values.nested.encoding import NULL_ITEM, canonical, encoded
from pelton.kernels.values.nested.mapping import Element, kept
from pelton.kernels.vectors.items import item_end
from pelton.planner.logical.expressions import (
    FALSE,
    And,
    Case,
    Compare,
    Comparison,
    Expr,
    InList,
    IsNull,
    Literal,
    Not,
)
from pelton.planner.types import BLOB, INTEGER, NULL, UBIGINT, SqlType
from pelton.planner.types.items import parts_of
from pelton.planner.types.nested_types import element_of

# Searching one list for each element of another beats sorting, unless both are longer than this.
_MOST_SEARCHED = number(64)


def position_in(items: Expr, item: Expr, type: SqlType, *, of_key: bool = False) -> Expr:
    """Where `item`, of `type`, is among `items` or is the key of one; else NULL."""
    haystack, needle = canonical(retyped(items, BLOB), type), canonical(item, type)
    return call(_position, [haystack, needle, number(of_key)], INTEGER)


@native(partial=True)
def _position(items: Text, wanted: Text, skipped: int) -> tuple[int, bool]:
    """The position of an item in a list. No item is a prefix of another, so the start of each decides."""
    start, position = 0, 1
    while start + skipped + len(wanted) <= len(items):
        place = items.data + start + skipped
        if place[0] == wanted.data[0] and compare_bytes(place, wanted.data, len(wanted)) == 0:
            return position, True
        start, position = item_end(items, start), position + 1
    return 0, False


def lacks_nulls(elements: Expr) -> Expr:
    return IsNull(position_in(elements, NULL_ITEM, NULL))


def without_nulls(elements: Expr) -> Expr:
    """The list, with a check that fails if it holds a NULL."""
    return guards.no_nulls(elements, lacks_nulls(elements))


def is_present(each: Element) -> Expr:
    return Not(equal(each.item, NULL_ITEM))


@macro(
    "list_position list_indexof array_position array_indexof",
    (LIST, ANY),
    examples={"list_position([4, 5], 5)": 2, "list_position([4, NULL], NULL)": 2},
)
def list_position(elements: Expr, value: Expr) -> Expr:
    """The first position of a value, or NULL if the list lacks it."""
    elements, value = with_element(elements, value)
    return position_in(elements, encoded(value), value.type)


@macro(
    "list_contains list_has array_contains array_has contains",
    (LIST, ANY),
    examples={"list_contains([4, NULL], 5)": False, "4 IN [4, 5]": True},
)
def list_contains(elements: Expr, value: Expr) -> Expr:
    """Whether the list holds a value. Also written `value IN list`."""
    known = elements.value if isinstance(elements, Literal) else None
    cast_elements, value = with_element(elements, value)
    if isinstance(known, bytes) and cast_elements is elements:
        members = frozenset(raw for raw, _ in parts_of(known, elements.type)) - {None}
        if members:
            return InList(value, members)
    return is_found(elements, value, list_position(cast_elements, value))


def is_found(container: Expr, sought: Expr, finding: Expr) -> Expr:
    """Whether `finding` isn't NULL. Seeking NULL leaves that in doubt, unless `container` is empty."""
    is_empty = equal(retyped(container, BLOB), NO_ITEMS)
    return Case(((is_empty, FALSE),), unless_null(sought, unless_null(container, Not(IsNull(finding)))))


@macro("list_distinct array_distinct", (LIST,), examples={"list_distinct([4, NULL, 4])": [4]})
def list_distinct(elements: Expr) -> Expr:
    """Each element that isn't NULL, once."""
    if elements.type is NULL:
        return elements
    return distinct_by(kept(elements, is_present), lambda each: canonical(each.item, each.value.type))


@macro("list_unique array_unique", (LIST,), examples={"list_unique([4, NULL, 4, 5])": 2})
def list_unique(elements: Expr) -> Expr:
    """The number of distinct elements that aren't NULL."""
    return length(list_distinct(elements), UBIGINT)


def _among(elements: Expr, others: Expr, *, wanted: bool = True) -> Expr:
    """The elements, NULL aside, that `others` holds, or else those that it lacks. Any may repeat."""
    elements, others = alike(as_list(elements), as_list(others))

    def test(each: Element) -> Expr:
        lacks = IsNull(position_in(or_empty(others), each.item, element_of(others.type)))
        return And((is_present(each), Not(lacks) if wanted else lacks))

    lacking = _beyond(elements, others)
    are_long = And(
        tuple(Compare(Comparison.GREATER, length(each), _MOST_SEARCHED) for each in (elements, others))
    )
    return Case(((are_long, _beyond(elements, lacking) if wanted else lacking),), kept(elements, test))


def _beyond(elements: Expr, others: Expr) -> Expr:
    """The distinct elements that `others` lacks, by sorting: of both lists', they come last."""
    return items_after(
        list_distinct(joined([others, elements], elements.type)), length(list_distinct(others))
    )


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
