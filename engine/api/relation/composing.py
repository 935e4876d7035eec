"""How a step of a relation becomes a query: its own short text, which reads earlier results by name.

The binder takes each of those as a view, so the steps end up in one plan.
"""

import itertools
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from pelton.api.relation.running import Running
from pelton.api.spelling import listed, name_sql
from pelton.api.variables import caller_variables
from pelton.planner.common.lazy import cached_property
from pelton.planner.errors import InvalidInputException
from pelton.planner.logical.catalog import Captured, View
from pelton.planner.logical.statements import Statement
from pelton.planner.parser import parse
from pelton.session.composing import Held
from pelton.session.prepared import BoundText, DeferredText
from pelton.session.session import Parameters, Session

_numbers = itertools.count(1)


def new_name(stem: str) -> str:
    return f"{stem}_{next(_numbers)}"


class Input(NamedTuple):
    """What a step reads: an `item` of FROM, the sources that it names, and what its rows must pass."""

    item: str
    held: Mapping[str, Held] = {}
    conditions: tuple[str, ...] = ()
    is_join: bool = False

    @classmethod
    def of(cls, source: object, alias: str) -> "Input":
        name = new_name("relation")
        return cls(f"{name_sql(name)} AS {name_sql(alias)}", {name: Held(source)})

    def __str__(self) -> str:
        where = " AND ".join(f"({condition})" for condition in self.conditions)
        return f"FROM {self.item}{where and ' WHERE '}{where}"


class Composing(Running):
    _kind = "QUERY_RELATION"
    # Set where this is no more than SELECT * of an input, so that the next step still sees its tables' names.
    _open: Input | None = None

    @cached_property
    def alias(self) -> str:
        """The name that qualifies its columns in a join."""
        return new_name("unnamed_relation")

    @property
    def type(self) -> str:
        """The kind of its last step, as DuckDB names it."""
        return self._kind

    def sql_query(self) -> str:
        """Return one query that does the same. Parameters and Python's tables stay as they are named."""
        if not isinstance(self._bound, BoundText):
            return f"SELECT * {self._whole}"
        return _text_of(self._bound.captured)

    @classmethod
    def _of(
        cls,
        session: Session,
        text: str,
        held: Mapping[str, Held],
        kind: str,
        alias: str,
        parameters: Parameters = None,
        shape: Statement | None = None,
    ) -> Self:
        """Bind a step's text, or if its `shape` is known, leave that until it runs."""
        session.check_open()
        session.names.check_usable()
        (parsed,) = session.database.planning.run(lambda: parse(text))
        if shape:
            made = cls(session, DeferredText(session, parsed, held, shape))
        else:
            variables = {**caller_variables(session.settings), **held}
            made = cls(session, BoundText(session, parsed, parameters, variables))
        made._kind, made.alias = f"{kind}_RELATION", alias
        return made

    @classmethod
    def _reading(cls, session: Session, input: Input, kind: str, alias: str) -> Self:
        made = cls._of(session, f"SELECT * {input}", input.held, kind, alias)
        # If its text reads any of the caller's variables, they may be others by the next step.
        if made._bound.variables.keys() <= input.held.keys():
            made._open = input
        return made

    def _step(self, kind: str, select: str = "*", rest: str = "", input: Input | None = None) -> Self:
        input = input or self._input
        text = f"SELECT {select} {input} {rest}".rstrip()
        return self._of(self._session, text, input.held, kind, self.alias)

    @property
    def _input(self) -> Input:
        return self._open or self._whole

    @property
    def _whole(self) -> Input:
        return Input.of(self._view_in(self._session) or self, self.alias)

    @property
    def _unfiltered(self) -> Input:
        """The input for a join or a sample, which SQL would apply before any conditions."""
        return self._whole if self._input.conditions else self._input

    def _beside(self, other: Any) -> Self:
        """Check the other side of a join or a set operation."""
        if not isinstance(other, type(self)):
            raise TypeError(
                f"Expected a Result, not {type(other).__name__}. Make one with from_df() or sql()"
            )
        if other._session.database is not self._session.database:
            raise InvalidInputException(
                "Results of different connections can't be combined. Use sql() for it"
            )
        if other._session is self._session:
            return other
        return self._reading(self._session, Input.of(other, other.alias), "QUERY", other.alias)


def _text_of(captured: Captured) -> str:
    sources = ((name, held.source) for name, held in captured.variables.items() if isinstance(held, Held))
    common = listed(
        f"{name_sql(name)} AS NOT MATERIALIZED (\n{_text_of(view.captured)}\n)"
        for name, view in sources
        if isinstance(view, View) and view.captured
    )
    return f"WITH {common}\n({captured.text})" if common else captured.text


def is_all_text(source: object) -> bool:
    """Tell whether a view's `sql_query` needs nothing of Python's: no parameter, and no table in memory."""
    if not (isinstance(source, View) and source.captured) or source.captured.parameters:
        return False
    return all(
        isinstance(each, Held) and is_all_text(each.source) for each in source.captured.variables.values()
    )
