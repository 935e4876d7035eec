"""The steps of a relation that read one input."""

from collections.abc import Sequence
from typing import Any, Generic, Self, TypeVar

from pelton.api.arguments import whole_number
from pelton.api.expression.expression import Expression, operand
from pelton.api.relation import items
from pelton.api.relation.composing import Composing, Input
from pelton.api.spelling import listed, name_sql, value_sql
from pelton.api.types import DuckDBPyType
from pelton.planner.common.naming import unique_names
from pelton.planner.errors import InvalidInputException, suggestion
from pelton.planner.types import nested_types

Relation = TypeVar("Relation", bound="Steps")

_STATISTICS = ("count", "mean", "stddev", "min", "max", "median")
_ONLY_OF_NUMBERS = ("mean", "stddev", "median")


class Steps(Composing):
    def filter(self, filter_expr: object) -> Self:
        """The rows for which a condition holds."""
        input = self._input
        input = input._replace(conditions=(*input.conditions, items.condition(filter_expr)))
        return self._reading(self._session, input, "FILTER", self.alias)

    def project(self, *args: object, groups: str = "") -> Self:
        """These columns: a select list as SQL text, or any number of expressions and columns' names."""
        select = items.select_list(args, self.columns)
        return self._aggregated(select, groups) if groups else self._step("PROJECTION", select)

    select = project

    def select_types(self, types: Sequence[object]) -> Self:
        """The columns that have one of these types."""
        wanted = [DuckDBPyType(type).sql_type for type in items.many(types)]
        names = unique_names(self.columns)
        if not (kept := [name for name, type in zip(names, self._types, strict=True) if type in wanted]):
            raise InvalidInputException(f"No column has any of these types. Theirs are {self.types}")
        return self._step("PROJECTION", listed(map(name_sql, kept)), input=self._whole)

    select_dtypes = select_types

    def with_columns(self, **columns: object) -> Self:
        """These columns too. One whose name is taken replaces that column where it stands."""
        known = {name.lower() for name in self.columns}
        named = {name: f"{self._value(value)} AS {name_sql(name)}" for name, value in columns.items()}
        replaced = listed(text for name, text in named.items() if name.lower() in known)
        added = [text for name, text in named.items() if name.lower() not in known]
        return self._step("PROJECTION", listed([f"* REPLACE ({replaced})" if replaced else "*", *added]))

    def drop(self, *columns: str) -> Self:
        """All the columns but these."""
        return self._step("PROJECTION", f"* EXCLUDE ({self._values(columns)})" if columns else "*")

    def rename(self, **columns: str) -> Self:
        """The same columns, with each `old="new"` renamed."""
        self._check_columns(list(columns))
        pairs = listed(f"{name_sql(old)} AS {name_sql(new)}" for old, new in columns.items())
        return self._step("PROJECTION", f"* RENAME ({pairs})" if pairs else "*")

    def unnest(self, *columns: str) -> Self:
        """A row for each element of these lists."""
        replaced = listed(f"unnest({name}) AS {name}" for name in map(name_sql, columns))
        return self._step("PROJECTION", f"* REPLACE ({replaced})" if columns else "*")

    def set_alias(self, alias: str) -> Self:
        """The same rows, under another name for joins."""
        input = Input.of(self._view_in(self._session) or self, alias)
        return self._reading(self._session, input, "SUBQUERY", alias)

    def order(self, order_expr: object) -> Self:
        """The rows in the order that SQL text or an expression gives."""
        return self.sort(order_expr)

    def sort(self, *args: object) -> Self:
        """The rows in the order of these keys."""
        return self._step("ORDER", rest=f"ORDER BY {items.sort_keys(args)}")

    def limit(self, n: int, offset: int = 0) -> Self:
        """At most `n` rows after the first `offset`. A negative `n` sets no limit."""
        count, skipped = whole_number("n", n, -(1 << 63)), whole_number("offset", offset, 0)
        clauses = [f"LIMIT {count}"] * (count >= 0) + [f"OFFSET {skipped}"] * bool(skipped)
        return self._step("LIMIT", rest=" ".join(clauses))

    def head(self, n: int = 5) -> Self:
        return self.limit(n)

    def offset(self, n: int) -> Self:
        return self.limit(-1, n)

    def sample(
        self,
        n: int | None = None,
        *,
        percent: float | None = None,
        seed: int | None = None,
        method: str | None = None,
    ) -> Self:
        """`n` random rows, or a `percent` of them. The same `seed` draws the same rows."""
        if (n is None) == (percent is None):
            raise TypeError("sample() takes either n or percent")
        size = f"{whole_number('n', n, 0)} ROWS" if percent is None else f"{float(percent)} PERCENT"
        manner = [name_sql(method or ("reservoir" if percent is None else "bernoulli"))]
        manner += [] if seed is None else [str(whole_number("seed", seed, 0))]
        return self._step("SAMPLE", rest=f"USING SAMPLE {size} ({listed(manner)})", input=self._unfiltered)

    def distinct(self, on: object = None) -> Self:
        """The rows without repeats, or the first row for each value of the columns `on`."""
        keys = "" if on is None else f" ON ({self._values(items.many(on))})"
        return self._step("DISTINCT", f"DISTINCT{keys} *")

    def unique(self, unique_aggr: str) -> Self:
        """The distinct values of some columns."""
        return self._step("DISTINCT", f"DISTINCT {items.checked(unique_aggr)}")

    def aggregate(self, aggr_expr: object, group_expr: object = "") -> Self:
        """Aggregates of each group. Without `group_expr`, the items that aggregate nothing are the keys."""
        if isinstance(aggr_expr, list | tuple):
            aggr_expr = [Expression(item) if isinstance(item, str) else item for item in aggr_expr]
        return self._aggregated(items.select_list(items.many(aggr_expr), self.columns), group_expr)

    def group_by(self, *columns: object) -> "Grouped[Self]":
        """Start an aggregation by these keys, which `agg` completes."""
        return Grouped(self, columns)

    def pivot(self, column: object, values: Sequence[object], aggregate: object) -> Self:
        """A column of `aggregate` for each of these `values` of `column`."""
        using = items.select_list(items.many(aggregate), self.columns)
        on = f"{self._value(column)} IN ({listed(map(operand, values))})"
        return self._pivoted("AGGREGATE", "PIVOT", f"{on} USING {using}")

    def unpivot(self, *columns: str, name: str = "name", value: str = "value") -> Self:
        """A row for each of these columns, with its `name` and its `value`."""
        into = f"INTO NAME {name_sql(name)} VALUE {name_sql(value)}"
        return self._pivoted("PROJECTION", "UNPIVOT", f"{self._values(columns)} {into}")

    def describe(self) -> Self:
        """Each column's count, mean, standard deviation, least, greatest and median."""
        names = ["aggr", *unique_names(self.columns)]
        lists = [value_sql(_STATISTICS)]
        for name, type in zip(map(name_sql, names[1:]), self._types, strict=True):
            shown, lacking = ("DOUBLE", ()) if type.is_numeric else ("VARCHAR", _ONLY_OF_NUMBERS)
            values = ("NULL" if each in lacking else f"{each}({name})::{shown}" for each in _STATISTICS)
            lists.append(f"[{listed(values)}]")
        select = listed(
            f"unnest({each}) AS {name_sql(name)}" for each, name in zip(lists, names, strict=True)
        )
        return self._step("PROJECTION", select, input=self._whole)

    def __len__(self) -> int:
        """Run a query that counts the rows."""
        return int(self._step("AGGREGATE", "count(*)").fetchall()[0][0])

    def __bool__(self) -> bool:
        """A result is true, even without rows. So `if result` tells it from None, and runs nothing."""
        return True

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns. It runs a query for the first."""
        return len(self), len(self.columns)

    def __contains__(self, name: str) -> bool:
        return name.lower() in map(str.lower, self.columns)

    def __getitem__(self, name: str) -> Self:
        """One column, or if this is one column of structs, one of their fields."""
        if not isinstance(name, str):
            raise TypeError(f"A result is indexed by a column's name, not {name!r}. For rows, use fetchall()")
        (first, *rest), (type, *_) = self.columns, self._types
        is_field = not rest and type.is_struct and nested_types.position_of(name, type) is not None
        if not is_field and name not in self:
            known = [*self.columns, *(each for each in dir(self) if not each.startswith("_"))]
            raise AttributeError(f"The result has no column or method {name!r}.{suggestion(name, known)}")
        value = f"{name_sql(first)}[{value_sql(name)}]" if is_field else name_sql(name)
        return self._step("PROJECTION", f"{value} AS {name_sql(name)}", input=self._whole)

    def __getattr__(self, name: str) -> Self:
        if name.startswith("__") or "_bound" not in vars(self):
            raise AttributeError(name)
        return self[name]

    def _ipython_key_completions_(self) -> list[str]:
        return self.columns

    def _value(self, given: object) -> str:
        return items.value_or_column(given, self.columns)

    def _values(self, given: Sequence[object]) -> str:
        return listed(map(self._value, given))

    def _check_columns(self, names: Sequence[str]) -> None:
        if names:
            self._step("PROJECTION", self._values(names))

    def _aggregated(self, select: str, groups: Any) -> Self:
        return self._step("AGGREGATE", select, f"GROUP BY {items.group_keys(groups)}")

    def _pivoted(self, kind: str, keyword: str, clauses: str) -> Self:
        input = self._input
        pivot = Input(f"({keyword} (SELECT * {input}) ON {clauses})", input.held)
        return self._step(kind, input=pivot)


class Grouped(Generic[Relation]):
    """A relation with keys to group by."""

    def __init__(self, relation: Relation, keys: Sequence[object]) -> None:
        self._relation, self._keys = relation, keys

    def agg(self, *aggregates: object) -> Relation:
        """The keys, and then these aggregates of each group."""
        columns = self._relation.columns
        keys = [Expression(key) if isinstance(key, str) else key for key in self._keys]
        select = listed(items.select_list(each, columns) for each in (keys, aggregates) if each)
        return self._relation._aggregated(select, listed(map(str, range(1, len(keys) + 1))))
