"""The steps of a relation that read two inputs: joins and set operations."""

from collections.abc import Sequence
from typing import Any, Self

from pelton.api.expression.constructors import col
from pelton.api.expression.expression import Expression
from pelton.api.relation import items
from pelton.api.relation.composing import Input, new_name
from pelton.api.relation.steps import Steps
from pelton.api.spelling import listed, name_sql
from pelton.planner.common.naming import unique_names
from pelton.planner.errors import InvalidInputException
from pelton.planner.parser import syntax
from pelton.planner.parser.fragments import fragments

_WITH_A_CONDITION = ("inner", "left", "right", "outer", "full", "semi", "anti", "asof")
_WITHOUT_ONE = ("cross", "positional", "natural")


class Combining(Steps):
    def union(self, union_rel: Self) -> Self:
        """The rows of both, repeats included."""
        return self._set_operation("UNION ALL", union_rel)

    def union_by_name(self, other: Self, *, all: bool = True) -> Self:
        """The rows of both, with their columns matched by name. Repeats stay if `all`."""
        return self._set_operation(f"UNION {'ALL ' * bool(all)}BY NAME", other)

    def except_(self, other_rel: Self) -> Self:
        """These rows, less one for each that the other has."""
        return self._set_operation("EXCEPT ALL", other_rel)

    def intersect(self, other_rel: Self) -> Self:
        """The rows that both have, as often as both have them."""
        return self._set_operation("INTERSECT ALL", other_rel)

    def cross(self, other_rel: Self) -> Self:
        """Every pair of rows."""
        joined = self.join(other_rel, how="cross")
        joined._kind = "CROSS_PRODUCT_RELATION"
        return joined

    def join(
        self, other_rel: Self, condition: Any = None, how: str = "inner", suffix: str | None = None
    ) -> Self:
        """Join on SQL text, the names of shared columns, an expression, or a function of the two sides.

        `how` is inner, left, right, full, outer, semi, anti, asof, cross, positional or natural. `suffix`
        goes after the name of any column on the right that the left has too.
        """
        other, kind = self._beside(other_rel), str(how).lower()
        if kind not in _WITH_A_CONDITION + _WITHOUT_ONE:
            raise InvalidInputException(
                f"how must be one of {listed(_WITH_A_CONDITION + _WITHOUT_ONE)}, not {how!r}"
            )
        if (condition is None) != (kind in _WITHOUT_ONE):
            raise InvalidInputException(
                f"A join of the type {kind!r} {'needs a' if condition is None else 'takes no'} condition"
            )
        if self.alias.lower() == other.alias.lower():
            raise InvalidInputException(
                f'Both relations have the same alias, "{self.alias}". Give one another with set_alias()'
            )
        # A function and a suffix both speak of a side by its alias, which a join's own tables would hide.
        by_alias = callable(condition) or suffix is not None
        left, right = (side._whole if by_alias else side._unfiltered for side in (self, other))
        if callable(condition):
            condition = condition(_Side(self.alias), _Side(other.alias))
        shared = _shared_columns(condition)
        clause = f" USING ({listed(map(name_sql, shared))})" if shared else ""
        if condition is not None and not shared:
            clause = f" ON {items.condition(condition)}"
        keyword = "FULL" if kind == "outer" else kind.upper()
        item = f"{left.item} {keyword} JOIN {f'({right.item})' if right.is_join else right.item}{clause}"
        input = Input(item, {**left.held, **right.held}, is_join=True)
        joined = self._reading(self._session, input, "JOIN", new_name("JOIN_RELATION"))
        return joined if suffix is None else joined._suffixed(len(self.columns), suffix)

    def _suffixed(self, left_columns: int, suffix: str) -> Self:
        names = self.columns
        taken = {name.lower() for name in names[:left_columns]}
        names[left_columns:] = [name + suffix * (name.lower() in taken) for name in names[left_columns:]]
        select = listed(f"#{place} AS {name_sql(name)}" for place, name in enumerate(names, 1))
        return self._step("JOIN", select, input=self._whole)

    def _set_operation(self, keyword: str, other: Self) -> Self:
        left, right = self._input, self._beside(other)._input
        text, held = f"SELECT * {left} {keyword} SELECT * {right}", {**left.held, **right.held}
        names = self.columns
        is_alike = (names, self._types) == (other.columns, other._types) and names == unique_names(names)
        shape = self._shape() if is_alike else None
        return self._of(self._session, text, held, "SET_OPERATION", self.alias, shape=shape)


class _Side:
    """One side of a join, whose attributes and items are its columns."""

    def __init__(self, alias: str) -> None:
        self.__alias = alias

    def __getitem__(self, name: str) -> Expression:
        return col(self.__alias, name)

    __getattr__ = __getitem__


def _shared_columns(condition: Any) -> Sequence[str]:
    """Return the names for USING, if the condition is nothing but those."""
    if isinstance(condition, Expression):
        return condition._column if len(condition._column) == 1 else ()
    if isinstance(condition, list | tuple):
        if not condition:
            raise InvalidInputException("A join needs at least one column")
        return [each.get_name() if isinstance(each, Expression) else each for each in condition]
    nodes = [item.node for item in fragments(condition, "expression")] if isinstance(condition, str) else []
    are_names = all(type(node) is syntax.Column and len(node.parts) == 1 for node in nodes)
    return [node.name for node in nodes] if are_names else ()
