"""Compiles the kernels of every function, aggregate and cast, by calling each on a few rows."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import islice
from operator import attrgetter

from pelton.api.connection import Connection
from pelton.cli.warming.calls import Case, Choice, cases, columns_in
from pelton.cli.warming.values import Values
from pelton.planner.errors import DataError, NotSupportedError, ProgrammingError
from pelton.planner.types import SqlType

_MOST_TRIALS, _ROWS = 30, 40
# Read twice, an aggregate's states merge. From a join's build side, columns come as dictionaries.
_AGGREGATED = ("(FROM t UNION ALL FROM t)", f"t JOIN range(5000) ON id = range % {_ROWS}")
_REFUSALS = (DataError, NotSupportedError, ProgrammingError)


def warm_functions(db: Connection, *, share: slice) -> None:
    for case in share_of_cases(db, share):
        if (choice := _first_accepted(db, case, case.choices())) is not None:
            for kept in range(len(columns_in(choice))):
                _first_accepted(db, case, case.with_constants(choice, kept))


def share_of_cases(db: Connection, share: slice) -> list[Case]:
    """Sort the cases first, since they come in the order of imports, which differs between processes."""
    return sorted(cases(partial(type_of, db), every_overload=True), key=attrgetter("name", "call"))[share]


def type_of(db: Connection, value: str) -> SqlType | None:
    """Return the type of a constant, or None if it is refused."""
    try:
        if result := db.sql(f"SELECT {value}"):
            result.to_arrow_table()
        return result._types[0] if result else None
    except _REFUSALS:
        return None


def _first_accepted(db: Connection, case: Case, choices: Iterable[Choice]) -> Choice | None:
    for choice in islice(choices, _MOST_TRIALS):
        with suppress(*_REFUSALS):
            _call(db, case, choice, _whole)
            _call(db, case, choice, _with_a_null)
            if any(map(_is_list, columns_in(choice))):
                with suppress(*_REFUSALS):
                    _call(db, case, choice, _with_a_null_item)
            return choice
    return None


def _whole(values: Values) -> str:
    return values.sql("range")


def _with_a_null(values: Values) -> str:
    return values.sql("nullif(range, 7)")


def _with_a_null_item(values: Values) -> str:
    return f"if(range = 8, [NULL], {_with_a_null(values)})" if _is_list(values) else _with_a_null(values)


def _is_list(values: Values) -> bool:
    return values.template.endswith("[]")


def _call(db: Connection, case: Case, choice: Choice, column: Callable[[Values], str]) -> None:
    names = {values: f"c{at}" for at, values in enumerate(columns_in(choice))}
    columns = "".join(f", {column(values)} AS {name}" for values, name in names.items())
    db.sql(f"CREATE OR REPLACE TABLE t AS SELECT range AS id, range % 3 AS part{columns} FROM range({_ROWS})")
    call = case.call.format(*[each if isinstance(each, str) else names[each] for each in choice])
    for source in _AGGREGATED if case.family == "aggregate" else ["t"]:
        if result := db.sql(f"SELECT {call} FROM {source}" + f" GROUP BY {case.by}" * bool(case.by)):
            result.to_arrow_table()
