"""The arguments of a relation's steps as SQL. Each is text, an Expression, or a plain value."""

from collections.abc import Sequence
from typing import Any

from pelton.api.expression.expression import Expression, operand
from pelton.api.spelling import listed, name_sql
from pelton.planner.errors import InvalidInputException
from pelton.planner.parser.fragments import fragment, fragments


def many(given: Any) -> Sequence[Any]:
    return given if isinstance(given, list | tuple) else [given]


def checked(text: str, kind: str = "select list") -> str:
    """Return SQL text once it is known to list items of this kind, and nothing more."""
    return listed(item.text for item in fragments(text, kind))


def condition(given: object) -> str:
    if callable(given):
        raise InvalidInputException(
            "A condition is SQL text or an expression such as col('x') > 1, not a function"
        )
    return fragment(given, "expression").text if isinstance(given, str) else operand(given)


def value_or_column(given: object, columns: Sequence[str]) -> str:
    """Spell an item for which text is a column's name. That may be dotted, unless a column is so called."""
    if not isinstance(given, str):
        return operand(given)
    if given == "*":
        return given
    return name_sql(given) if given.lower() in map(str.lower, columns) else name_sql(*given.split("."))


def select_list(items: Sequence[object], columns: Sequence[str]) -> str:
    """Spell a select list. One text alone is SQL, and among several each is a column's name."""
    if not items:
        raise TypeError("Give at least one expression or column name")
    if len(items) == 1 and isinstance(items[0], str):
        return checked(items[0])
    return listed(
        item.as_select() if isinstance(item, Expression) else value_or_column(item, columns) for item in items
    )


def sort_keys(keys: Sequence[object]) -> str:
    if not keys:
        raise InvalidInputException("Give at least one key to sort by")
    return listed(
        checked(key, "sort key")
        if isinstance(key, str)
        else (key if isinstance(key, Expression) else Expression(key)).as_order()
        for key in keys
    )


def group_keys(given: Any) -> str:
    keys = (checked(key, "group key") if isinstance(key, str) else operand(key) for key in many(given))
    return "ALL" if isinstance(given, str) and not given else listed(keys)
