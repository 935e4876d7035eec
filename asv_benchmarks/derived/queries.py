"""Turns a case into queries that DuckDB accepts, with a consumer that is cheap but needs every value."""

from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import NamedTuple

import duckdb
from duckdb.sqltypes import DuckDBPyType

from .cases import Case
from .values import Values

_MOST_TRIALS, _TRIAL_ROWS = 300, 500


class Query(NamedTuple):
    """A case with its arguments chosen. Each is a column or the SQL of a constant."""

    case: Case
    arguments: Sequence[Values | str]
    result: DuckDBPyType | None = None

    @property
    def columns(self) -> list[Values]:
        return [each for each in self.arguments if isinstance(each, Values)]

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
    options = [
        [*enumerate(each.columns), *enumerate(each.constants, 2 * bool(each.columns))]
        for each in case.arguments
    ]
    ranked = sorted(product(*options), key=lambda choice: sum(rank for rank, _ in choice))
    choices = [[argument for _, argument in choice] for choice in ranked]
    if any(each.columns for each in case.arguments):
        choices = [choice for choice in choices if Query(case, choice).columns]
    return _first_accepted(case, choices, duck)


def with_constants(query: Query, duck: duckdb.DuckDBPyConnection) -> Query | None:
    """Keep the first column and make the others constants, or return None if there are no others."""
    if len(query.columns) < 2:
        return None
    first = query.arguments.index(query.columns[0])
    options = [
        [given] if at == first or isinstance(given, str) else [*argument.constants[:1], given.constant()]
        for at, (given, argument) in enumerate(zip(query.arguments, query.case.arguments, strict=True))
    ]
    return _first_accepted(query.case, list(product(*options)), duck)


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
