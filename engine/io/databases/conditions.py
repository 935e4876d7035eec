"""A scan's conditions as a WHERE clause, as far as they mean the same in the other database.

Constants are never written into the SQL. The scan's own filter still follows, so a part may be left out. But
a limit may be sent only if none is.
"""

from collections.abc import Mapping, Sequence
from typing import Protocol

from pelton.io.databases.columns import Comparable, RemoteColumn
from pelton.planner.logical import expressions as ex
from pelton.planner.logical.expressions import Column, Comparison, Expr
from pelton.planner.types import Raw

# These keep a clause within SQLite's limits on an expression's depth and on the number of its parameters.
_MOST_TESTS, _MOST_VALUES = 200, 10_000
_EQUALITIES = (Comparison.EQUAL, Comparison.NOT_EQUAL)


class Parameters(Protocol):
    """The values that are bound to one query. Each method adds some, and returns a test that uses them.

    It returns None if the database can't be given such a value.
    """

    def compared(self, operand: str, comparison: Comparison, column: Column, value: Raw) -> str | None: ...

    def among(self, operand: str, column: Column, values: Sequence[Raw]) -> str | None: ...

    def __len__(self) -> int: ...

    def keep(self, count: int) -> None:
        """Forget all values but the first so many."""


class Where:
    """The `terms` that rows must pass. If it `is_exact`, every such row passes the conditions too."""

    def __init__(
        self, conditions: Sequence[Expr], columns: Mapping[Column, RemoteColumn], parameters: Parameters
    ) -> None:
        self._columns, self._parameters, self._tests, self._values = columns, parameters, 0, 0
        self.is_exact = True
        self.terms = self._some_of(conditions)

    def _some_of(self, conditions: Sequence[Expr]) -> list[str]:
        terms = []
        for condition in conditions:
            bound = len(self._parameters)
            if term := self._written(condition):
                terms.append(term)
            else:
                self.is_exact = False
                self._parameters.keep(bound)
        return terms

    def _written(self, condition: Expr) -> str | None:
        self._tests += 1
        if self._tests > _MOST_TESTS:
            return None
        match condition:
            case ex.And(terms):
                return f"({' AND '.join(known)})" if (known := self._some_of(terms)) else None
            case ex.Or(terms):
                parts = list(map(self._written, terms))
                return f"({' OR '.join(filter(None, parts))})" if all(parts) else None
            case Column():
                return self._compared(condition, Comparison.EQUAL, True)
            case ex.Not(Column() as column):
                return self._compared(column, Comparison.EQUAL, False)
            case ex.Compare(comparison, Column() as column, ex.Literal(value)) if value is not None:
                return self._compared(column, comparison, value) if comparison.is_strict else None
            case ex.InList(Column() as column, values):
                return self._listed(column, values)
            case ex.IsNull(Column() as column):
                return f"{self._columns[column].sql} IS NULL"
            # Only a test that is written whole may be negated.
            case ex.Not(ex.InList() | ex.IsNull() as test):
                return f"NOT ({term})" if (term := self._written(test)) else None
        return None

    def _operand(self, column: Column, *, is_equality: bool) -> str | None:
        remote = self._columns[column]
        transfer = remote.transfer
        if is_equality and transfer.comparable is not Comparable.NEVER:
            return transfer.equated.format(remote.sql)
        return transfer.ordered.format(remote.sql) if transfer.comparable is Comparable.ALWAYS else None

    def _compared(self, column: Column, comparison: Comparison, value: Raw) -> str | None:
        operand = self._operand(column, is_equality=comparison in _EQUALITIES)
        return operand and self._parameters.compared(operand, comparison, column, value)

    def _listed(self, column: Column, values: frozenset[Raw]) -> str | None:
        operand = self._operand(column, is_equality=True)
        if not operand or self._values + len(values) > _MOST_VALUES:
            return None
        self._values += len(values)
        return self._parameters.among(operand, column, list(values))
