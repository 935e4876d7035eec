"""A method for each common aggregate and window function.

Each applies its function to every item of `expression`, which is SQL text, and puts the `projected_columns`
first. An aggregate takes either `groups`, or a `window_spec` such as "OVER (ORDER BY day)".
"""

from collections.abc import Callable, Sequence
from typing import Any, Self

from pelton.api.arguments import whole_number
from pelton.api.relation import items
from pelton.api.relation.combining import Combining
from pelton.api.spelling import listed, value_sql
from pelton.planner.common.keywords import quoted
from pelton.planner.errors import InvalidInputException
from pelton.planner.parser.fragments import fragment, fragments

Method = Callable[..., Any]


def _documented(method: Method, function: str) -> Method:
    method.__name__, method.__doc__ = function, f"Apply `{function}`, after the `projected_columns`."
    return method


def _aggregate(function: str) -> Method:
    def method(
        self: Any, expression: str, groups: str = "", window_spec: str = "", projected_columns: str = ""
    ) -> Any:
        return self._applied(function, expression, (), groups, window_spec, projected_columns)

    return _documented(method, function)


def _grouped_only(function: str) -> Method:
    def method(self: Any, expression: str, groups: str = "", projected_columns: str = "") -> Any:
        return self._applied(function, expression, (), groups, "", projected_columns)

    return _documented(method, function)


def _by_value(function: str) -> Method:
    def method(
        self: Any,
        arg_column: str,
        value_column: str,
        groups: str = "",
        window_spec: str = "",
        projected_columns: str = "",
    ) -> Any:
        by = [items.condition(value_column)]
        return self._applied(function, arg_column, by, groups, window_spec, projected_columns)

    return _documented(method, function)


def _quantile(function: str) -> Method:
    def method(
        self: Any,
        expression: str,
        q: Any = 0.5,
        groups: str = "",
        window_spec: str = "",
        projected_columns: str = "",
    ) -> Any:
        return self._applied(function, expression, [_fractions(q)], groups, window_spec, projected_columns)

    return _documented(method, function)


def _fractions(q: Any) -> str:
    """Spell fractions with the six digits that DuckDB has in its columns' names, unless those lose any."""
    if isinstance(q, list | tuple):
        return f"[{listed(map(_fractions, q))}]"
    if not isinstance(q, int | float):
        raise InvalidInputException(f"q must be a number from 0 to 1, or a list of them, not {q!r}")
    return f"{q:f}" if float(f"{q:f}") == q else repr(q)


def _ranking(function: str) -> Method:
    def method(self: Any, window_spec: str, projected_columns: str = "") -> Any:
        return self._applied(function, None, (), "", window_spec, projected_columns)

    return _documented(method, function)


def _frame_end(function: str) -> Method:
    def method(self: Any, expression: str, window_spec: str = "", projected_columns: str = "") -> Any:
        return self._applied(function, expression, (), "", window_spec, projected_columns)

    return _documented(method, function)


def _shifted(function: str) -> Method:
    def method(
        self: Any,
        expression: str,
        window_spec: str,
        offset: int = 1,
        default_value: str = "NULL",
        ignore_nulls: bool = False,
        projected_columns: str = "",
    ) -> Any:
        rest = [value_sql(offset), items.condition(default_value) + " IGNORE NULLS" * bool(ignore_nulls)]
        return self._applied(function, expression, rest, "", window_spec, projected_columns)

    return _documented(method, function)


class Shorthands(Combining):
    any_value, count, histogram, list = map(_aggregate, ["any_value", "count", "histogram", "list"])
    bit_and, bit_or, bit_xor = map(_aggregate, ["bit_and", "bit_or", "bit_xor"])
    bool_and, bool_or = map(_aggregate, ["bool_and", "bool_or"])
    max, median, min, mode = map(_aggregate, ["max", "median", "min", "mode"])
    sum, fsum, product = map(_aggregate, ["sum", "fsum", "product"])
    avg, mean, favg = map(_aggregate, ["avg", "avg", "favg"])
    std = stddev = stddev_samp = _aggregate("stddev_samp")
    var = variance = var_samp = _aggregate("var_samp")
    stddev_pop, var_pop = map(_aggregate, ["stddev_pop", "var_pop"])
    first, last, geomean = map(_grouped_only, ["first", "last", "geomean"])
    arg_max, arg_min = map(_by_value, ["arg_max", "arg_min"])
    quantile, quantile_disc, quantile_cont = map(
        _quantile, ["quantile_disc", "quantile_disc", "quantile_cont"]
    )
    row_number, rank, percent_rank = map(_ranking, ["row_number", "rank", "percent_rank"])
    dense_rank, rank_dense, cume_dist = map(_ranking, ["dense_rank", "dense_rank", "cume_dist"])
    first_value, last_value = map(_frame_end, ["first_value", "last_value"])
    lag, lead = map(_shifted, ["lag", "lead"])

    def string_agg(
        self,
        expression: str,
        sep: str = ",",
        groups: str = "",
        window_spec: str = "",
        projected_columns: str = "",
    ) -> Self:
        """Join the texts, with `sep` between them."""
        return self._applied(
            "string_agg", expression, [value_sql(sep)], groups, window_spec, projected_columns
        )

    def bitstring_agg(
        self,
        expression: str,
        min: int | None = None,
        max: int | None = None,
        groups: str = "",
        window_spec: str = "",
        projected_columns: str = "",
    ) -> Self:
        """A bit for each number from `min` to `max`, which is set if the number occurs."""
        if (min is None) != (max is None):
            raise InvalidInputException("bitstring_agg() takes both min and max, or neither")
        bounds = () if min is None else (value_sql(min), value_sql(max))
        return self._applied("bitstring_agg", expression, bounds, groups, window_spec, projected_columns)

    def n_tile(self, window_spec: str, num_buckets: int, projected_columns: str = "") -> Self:
        """Each row's bucket, of `num_buckets` that are as equal as can be."""
        buckets = str(whole_number("num_buckets", num_buckets, 1))
        return self._applied("ntile", buckets, (), "", window_spec, projected_columns)

    def nth_value(
        self,
        expression: str,
        window_spec: str,
        offset: int,
        ignore_nulls: bool = False,
        projected_columns: str = "",
    ) -> Self:
        """The value in the frame's row at `offset`, from 1."""
        rest = [value_sql(offset) + " IGNORE NULLS" * bool(ignore_nulls)]
        return self._applied("nth_value", expression, rest, "", window_spec, projected_columns)

    def value_counts(self, expression: str, groups: str = "") -> Self:
        """Each value, and how often it occurs."""
        return self._applied("count", expression, (), groups, "", expression)

    def apply(
        self,
        function_name: str,
        function_aggr: str,
        group_expr: str = "",
        function_parameter: str = "",
        projected_columns: str = "",
    ) -> Self:
        """Apply any function to each item of `function_aggr`, with `function_parameter` after it."""
        rest = [items.checked(function_parameter, "expression")] if function_parameter else []
        return self._applied(function_name, function_aggr, rest, group_expr, "", projected_columns)

    def _applied(
        self,
        function: str,
        subjects: str | None,
        rest: Sequence[str],
        groups: str,
        window: str,
        projected: str,
    ) -> Self:
        if groups and window:
            raise InvalidInputException("Give either groups or a window_spec, and not both")
        over = window and " " + fragment(window, "window").text
        texts = [""] if subjects is None else [item.text for item in fragments(subjects, "expression")]
        calls = [f"{quoted(function)}({listed([text, *rest])}){over}" for text in texts]
        select = listed([items.checked(projected), *calls] if projected else calls)
        return self._step("PROJECTION", select) if window else self._aggregated(select, groups)
