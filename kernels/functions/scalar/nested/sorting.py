"""Lists in order, and the keys by which the planner orders values of any types."""

from pelton.kernels.declarations.scalar import macro
from pelton.kernels.declarations.vector import unlisted
from pelton.kernels.functions.scalar.nested.common import LIST, UNTYPED_NULL
from pelton.kernels.functions.scalar.nested.ordering import itself, sorted_by
from pelton.kernels.functions.scalar.nested.structs import row
from pelton.kernels.values.nested.building import field, field_of_each
from pelton.kernels.values.nested.encoding import encoded, sort_key
from pelton.kernels.values.nested.mapping import transformed
from pelton.kernels.values.nested.texts import joined
from pelton.planner.errors import BinderException
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.logical.nested import SORT_KEY, VALUES_BY_KEY
from pelton.planner.logical.plan import Direction
from pelton.planner.types import NULL, VARCHAR

_OVERLOADS = (LIST,), (LIST, VARCHAR), (LIST, VARCHAR, VARCHAR)
_DESCENDING = {"ASC": False, "ASCENDING": False, "DESC": True, "DESCENDING": True, "DEFAULT": False}
_NULLS_FIRST = {"NULLS LAST": False, "NULLS FIRST": True, "DEFAULT": False}


def _direction(options: tuple[Literal, ...]) -> Direction:
    flags: list[bool] = []
    for option, meanings in zip(options, (_DESCENDING, _NULLS_FIRST), strict=False):
        flag = meanings.get(str(option.value).upper().replace("_", " "))
        if flag is None:
            raise BinderException(f"The order must be one of {', '.join(meanings)}, not {option.value!r}")
        flags.append(flag)
    return Direction(*flags)


@macro(
    "list_sort array_sort",
    *_OVERLOADS,
    examples={
        "list_sort([5, NULL, 4])": [4, 5, None],
        "list_sort([4, NULL], 'DESC', 'NULLS FIRST')": [None, 4],
    },
    constants=(1, 2),
)
def list_sort(elements: Expr, *options: Literal) -> Expr:
    """The elements in order: ascending and with NULLs last, unless told otherwise."""
    if elements.type is NULL or any(option.value is None for option in options):
        return UNTYPED_NULL
    return sorted_by(elements, itself, _direction(options))


@macro(
    "list_reverse_sort array_reverse_sort",
    *_OVERLOADS[:2],
    examples={"list_reverse_sort([4, NULL, 5])": [5, 4, None]},
    constants=(1,),
)
def reverse_sort(elements: Expr, *options: Literal) -> Expr:
    """The elements in descending order."""
    return list_sort(elements, Literal("DESC", VARCHAR), *options)


@macro(
    "list_grade_up array_grade_up grade_up",
    *_OVERLOADS,
    examples={"list_grade_up([6, 4, 5])": [2, 3, 1]},
    constants=(1, 2),
)
def grade_up(elements: Expr, *options: Literal) -> Expr:
    """The positions of the elements, in the order that `list_sort` would put them."""
    if elements.type is NULL:
        return elements
    pairs = transformed(elements, lambda each: row(each.value, each.position))
    return _values_by_key(pairs, _direction(options))


def _sort_keys(*parts: Expr) -> Expr:
    """Join values into a sort key. Each is followed by whether it descends, and whether NULLs come first."""
    keys = zip(parts[::3], parts[1::3], parts[2::3], strict=True)
    return joined([sort_key(encoded(value), value.type, *direction) for value, *direction in keys])


def _values_by_key(pairs: Expr, direction: Direction | None = None) -> Expr:
    return field_of_each(sorted_by(pairs, lambda each: field(each.value, 0), direction), 1)


unlisted(SORT_KEY, _sort_keys)
unlisted(VALUES_BY_KEY, _values_by_key)
