"""Turns a case into queries that DuckDB accepts, with a consumer that is cheap but needs every value."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import duckdb
from duckdb.sqltypes import DuckDBPyType

from pelton.cli.warming.calls import Case, columns_in
from pelton.cli.warming.values import Values

_MOST_TRIALS, _TRIAL_ROWS = 300, 500


class Query(NamedTuple):
    """A case with its arguments chosen. Each is a column or the SQL of a constant."""

    case: Case
    arguments: Sequence[Values | str]
    result: DuckDBPyType | None = None

    @property
    def columns(self) -> list[Values]:
        return columns_in(self.arguments)

    def rows(self, table: str, names: dict[Values, str]) -> str:
        call = self.case.call.format(*[names.get(each, each) for each in self.arguments])
        return f"SELECT {call} AS x FROM {table}" + (f" GROUP BY {self.case.by}" if self.case.by else "")

    def sql(self, table: str, names: dict[Values, str]) -> str:
        return f"SELECT {', '.join(_consumers('x', self.result))} FROM ({self.rows(table, names)})"


def select_list(names: dict[Values, str], *, nulls: bool = False, distinct: int = 0) -> str:
    """The columns of a table made from `range`. With `nulls`, each column lacks another tenth of its rows."""
    number = f"(range * 7919 % 1000003 % {distinct})" if distinct else "range"
    columns = ["range AS id", "range * 7919 % 1000 AS part"]
    for values, name in names.items():
        present = f"(range + {values.seed}) * 48271 % 65537 % 10 > 0" if nulls else "true"
        columns.append(f"CASE WHEN {present} THEN {values.sql(number)} END AS {name}")
    return ", ".join(columns)


def with_columns(case: Case, duck: duckdb.DuckDBPyConnection) -> Query:
    """Pass as many columns as DuckDB accepts, and constants for the rest. Raises its error if none do."""
    return _first_accepted(case, case.choices(), duck)


def with_constants(query: Query, duck: duckdb.DuckDBPyConnection) -> Query | None:
    """Keep the first column and make the others constants, or return None if there are no others."""
    choices = query.case.with_constants(query.arguments)
    return _first_accepted(query.case, choices, duck) if choices else None


def _first_accepted(
    case: Case, choices: Sequence[Sequence[Values | str]], duck: duckdb.DuckDBPyConnection
) -> Query:
    failure = duckdb.Error("no example gives its arguments")
    for at, choice in enumerate(islice(choices, _MOST_TRIALS)):
        query = Query(case, choice)
        names = {values: f"c{place}" for place, values in enumerate(query.columns)}
        table = f"(SELECT {select_list(names)} FROM range({_TRIAL_ROWS}))"
        try:
            query = query._replace(result=duck.sql(query.rows(table, names)).types[0])
            duck.sql(query.sql(table, names)).to_arrow_table()
        except duckdb.Error as error:
            failure = failure if at else error
        else:
            return query
    raise failure


def _consumers(value: str, type: DuckDBPyType) -> Iterator[str]:
    """Yield aggregates that need every row's value. `count` won't do, as it needs only to know of NULLs."""
    match type.id:
        case "struct" | "tuple":
            for at, (label, child) in enumerate(type.children, 1):
                yield from _consumers(
                    f"{value}[{repr(label) if label and type.id == 'struct' else at}]", child
                )
        case "list" | "array":
            yield from _consumers(f"{value}[-1]", type.children[0][1])
        case "map":
            yield f"max(cardinality({value}))"
        case "varchar":
            yield f"max(strlen({value}))"
        case "blob":
            yield f"max(octet_length({value}))"
        case _:
            yield f"max({value})"
