"""What the declarations of nested functions share."""

from collections.abc import Sequence

from pelton.planner.errors import BinderException
from pelton.planner.logical import coercion
from pelton.planner.logical.catalog import Wildcard
from pelton.planner.logical.coercion import Typing
from pelton.planner.logical.expressions import Compare, Comparison, Expr, Literal
from pelton.planner.types import BIGINT, NULL, SqlType
from pelton.planner.types.nested_types import element_of, list_of

ANY, LIST, MAP, STRUCT = Wildcard.ANY, Wildcard.LIST, Wildcard.MAP, Wildcard.STRUCT
UNTYPED_NULL = Literal(None, NULL)


def number(value: int) -> Literal:
    return Literal(value, BIGINT)


def equal(left: Expr, right: Expr) -> Expr:
    return Compare(Comparison.EQUAL, left, right)


def meeting(typings: Sequence[Typing]) -> SqlType:
    common = coercion.common_type(typings)
    if common is None:
        listed = " and ".join(dict.fromkeys(each.type.name for each in typings if each.type is not NULL))
        raise BinderException(f"Cannot mix values of type {listed}: add an explicit cast")
    return common


def alike(*values: Expr) -> list[Expr]:
    """Cast each value to the type in which they all meet."""
    common = meeting([Typing(value.type) for value in values])
    return [coercion.cast(value, common) for value in values]


def with_element(elements: Expr, value: Expr) -> tuple[Expr, Expr]:
    """A list and a value, cast so that the list could hold the value."""
    common = meeting([Typing(element_of(elements.type)), coercion.typing(value)])
    return coercion.cast(elements, list_of(common)), coercion.cast(value, common)


def as_list(value: Expr) -> Expr:
    """Type a bare NULL as a list, and leave any other value as it is."""
    return Literal(None, list_of(NULL)) if value.type is NULL else value


def constant_text(value: Expr, role: str) -> str:
    if not isinstance(value, Literal) or not isinstance(value.value, str):
        raise BinderException(f"{role} must be a constant text")
    return value.value
