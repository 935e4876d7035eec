"""An expression, which is its SQL text and what a select list or an ORDER BY adds to that."""

import copy
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, ClassVar, NamedTuple, NoReturn, Self

from pelton.api.arguments import also_called
from pelton.api.spelling import listed, name_sql, type_sql, value_sql
from pelton.planner.common.keywords import quoted, words
from pelton.planner.errors import InvalidInputException

# These functions take their subject second.
_SUBJECT_SECOND = words("concat_ws date_diff date_part date_sub date_trunc list_prepend time_bucket")

Text = str
Bounds = tuple[int | None, int | None]


class Call(NamedTuple):
    """A call, in the parts that an aggregate or a window function can be given one by one."""

    name: str
    arguments: str
    order: str = ""
    nulls: str = ""
    condition: str = ""

    def __str__(self) -> str:
        return f"{self.name}({self.arguments}{self.order}{self.nulls}){self.condition}"


def _operator(template: str) -> Callable[["Expression", object], "Expression"]:
    def operator(self: "Expression", other: object) -> "Expression":
        return spelt(template.format(self._sql, operand(other)))

    return operator


def _aggregate(name: str) -> Callable[..., "Expression"]:
    def aggregate(self: "Expression", *arguments: object) -> "Expression":
        return called(name, self, *arguments)

    aggregate.__doc__ = f"The aggregate `{name}` of this, and of any further arguments."
    return aggregate


class Expression:
    """A part of a query. Make one with `col`, `lit`, `fn` or `sql_expr`, and combine them with operators.

    Text that is given to an operator or a method is a value, and never SQL.
    """

    __module__ = "pelton"
    # NumPy's scalars then leave their operators to this class.
    __array_ufunc__ = None
    _alias = _direction = _nulls = ""
    # The parts of a column's name, of a call, and of a CASE that can still be given branches.
    _column: tuple[str, ...] = ()
    _call: Call | None = None
    _branches, _default = "", "NULL"

    def __init__(self, value: object) -> None:
        """Make the column of this name, or for anything but text, a constant."""
        self._column = (value,) if isinstance(value, str) else ()
        self._sql = name_sql(value) if self._column else operand(value)

    __add__, __radd__ = _operator("({0} + {1})"), _operator("({1} + {0})")
    __sub__, __rsub__ = _operator("({0} - {1})"), _operator("({1} - {0})")
    __mul__, __rmul__ = _operator("({0} * {1})"), _operator("({1} * {0})")
    __truediv__, __rtruediv__ = _operator("({0} / {1})"), _operator("({1} / {0})")
    __floordiv__, __rfloordiv__ = _operator("({0} // {1})"), _operator("({1} // {0})")
    __mod__, __rmod__ = _operator("({0} % {1})"), _operator("({1} % {0})")
    __pow__, __rpow__ = _operator("pow({0}, {1})"), _operator("pow({1}, {0})")
    __and__, __rand__ = _operator("({0} AND {1})"), _operator("({1} AND {0})")
    __or__, __ror__ = _operator("({0} OR {1})"), _operator("({1} OR {0})")
    __lt__, __le__ = _operator("({0} < {1})"), _operator("({0} <= {1})")
    __gt__, __ge__ = _operator("({0} > {1})"), _operator("({0} >= {1})")
    __eq__, __ne__ = _operator("({0} = {1})"), _operator("({0} != {1})")  # type: ignore[assignment]
    __hash__ = object.__hash__

    any_value, array_agg, count = map(_aggregate, ["any_value", "array_agg", "count"])
    arg_max, arg_min, first, last = map(_aggregate, ["arg_max", "arg_min", "first", "last"])
    bit_and, bit_or, bool_and, bool_or = map(_aggregate, ["bit_and", "bit_or", "bool_and", "bool_or"])
    entropy, kurtosis, skewness = map(_aggregate, ["entropy", "kurtosis", "skewness"])
    max, median, min, mode = map(_aggregate, ["max", "median", "min", "mode"])
    product, string_agg, sum = map(_aggregate, ["product", "string_agg", "sum"])
    quantile, quantile_cont = map(_aggregate, ["quantile_disc", "quantile_cont"])
    avg, mean, std, var = map(_aggregate, ["avg", "avg", "stddev_samp", "var_samp"])

    def __neg__(self) -> "Expression":
        return spelt(f"(- {self._sql})")

    def __invert__(self) -> "Expression":
        return spelt(f"(NOT {self._sql})")

    def __getitem__(self, key: object) -> "Expression":
        """A struct's field, a list's element from 1, or a map's value."""
        return spelt(f"{self._sql}[{operand(key)}]")

    def __bool__(self) -> NoReturn:
        raise TypeError("An expression is neither true nor false in Python. Use &, | and ~, or is_null()")

    def __iter__(self) -> NoReturn:
        raise TypeError("An expression has no items in Python. Index it with a field's name or a position")

    def __repr__(self) -> Text:
        return self._sql

    def show(self) -> None:
        print(self)

    def fragment(self) -> Text:
        """Its SQL, which means the same wherever it is put."""
        return self._sql

    def as_select(self) -> Text:
        return f"{self._sql} AS {name_sql(self._alias)}" if self._alias else self._sql

    def as_order(self) -> Text:
        return self._sql + self._direction + self._nulls

    def get_name(self) -> Text:
        """Its alias, or else its column's name, or else its SQL."""
        return self._alias or (self._column[-1] if self._column else self._sql)

    def alias(self, name: Text) -> Self:
        return self._with(_alias=name)

    def asc(self) -> Self:
        return self._with(_direction=" ASC")

    def desc(self) -> Self:
        return self._with(_direction=" DESC")

    def nulls_first(self) -> Self:
        return self._with(_nulls=" NULLS FIRST")

    def nulls_last(self) -> Self:
        return self._with(_nulls=" NULLS LAST")

    def is_null(self) -> "Expression":
        return spelt(f"({self._sql} IS NULL)")

    def is_not_null(self) -> "Expression":
        return spelt(f"({self._sql} IS NOT NULL)")

    isnull, isnotnull = is_null, is_not_null

    def isin(self, *values: object) -> "Expression":
        """Whether it equals one of the arguments. Spread a list of them, as in `isin(*ids)`."""
        if not values:
            raise InvalidInputException("isin() needs at least one value")
        return spelt(f"({self._sql} IN ({listed(map(operand, values))}))")

    def isnotin(self, *values: object) -> "Expression":
        return ~self.isin(*values)

    @also_called(lower="low", upper="high")
    def between(self, low: object, high: object) -> "Expression":
        return spelt(f"({self._sql} BETWEEN {operand(low)} AND {operand(high)})")

    def like(self, pattern: object, *, escape: object = None) -> "Expression":
        return self._matched("LIKE", pattern, escape)

    def ilike(self, pattern: object, *, escape: object = None) -> "Expression":
        return self._matched("ILIKE", pattern, escape)

    def concat(self, *others: object) -> "Expression":
        return spelt(f"({' || '.join(map(operand, (self, *others)))})")

    def collate(self, collation: Text) -> "Expression":
        return spelt(f"({self._sql} COLLATE {name_sql(*collation.split('.'))})")

    @also_called(type_text="type")
    def cast(self, type: object) -> "Expression":
        return spelt(f"CAST({self._sql} AS {type_sql(type)})")

    @also_called(type_text="type")
    def try_cast(self, type: object) -> "Expression":
        return spelt(f"TRY_CAST({self._sql} AS {type_sql(type)})")

    def n_unique(self) -> "Expression":
        """The count of its distinct values, NULL aside."""
        return from_call(Call("count", f"DISTINCT {self._sql}"))

    def where(self, predicate: object) -> "Expression":
        """This aggregate, of only the rows that pass."""
        return self._called_with("where", condition=f" FILTER (WHERE {operand(predicate)})")

    def order_by(self, *keys: "Expression") -> "Expression":
        """This aggregate, of the rows in this order."""
        return self._called_with("order_by", order=f" ORDER BY {_keys('order_by', keys)}")

    def ignore_nulls(self) -> "Expression":
        return self._called_with("ignore_nulls", nulls=" IGNORE NULLS")

    def over(
        self,
        partition_by: Any = None,
        order_by: Any = None,
        *,
        rows: Bounds | None = None,
        range: Bounds | None = None,
    ) -> "Expression":
        """This call over a window. A frame's ends count from the current row, and None is unbounded."""
        if rows is not None and range is not None:
            raise TypeError("A window has a frame of rows or of a range, and not both")
        keys = {"PARTITION BY": _keys("partition_by", partition_by), "ORDER BY": _keys("order_by", order_by)}
        clauses = [f"{clause} {text}" for clause, text in keys.items() if text]
        if (frame := rows or range) is not None:
            start, end = map(_bound, frame, ("PRECEDING", "FOLLOWING"))
            clauses.append(f"{'ROWS' if rows else 'RANGE'} BETWEEN {start} AND {end}")
        return spelt(f"{self._sql} OVER ({' '.join(clauses)})")._with(_alias=self._alias)

    def when(self, condition: object, value: object) -> "Expression":
        """This CASE, with one more branch."""
        return case(self._open_case("when") + branch(condition, value), self._default)

    def otherwise(self, value: object) -> "Expression":
        """This CASE, with a value for where no branch holds."""
        return case(self._open_case("otherwise"), operand(value))

    def str(self) -> "Namespace":
        """The functions of text as methods, as in `col("name").str().upper()`."""
        return Namespace(self)

    def dt(self) -> "Namespace":
        """The functions of dates and times as methods, as in `col("day").dt().trunc("month")`."""
        return _Times(self)

    def list(self) -> "Namespace":
        """The `list_` functions as methods, as in `col("tags").list().contains("new")`."""
        return _Lists(self)

    def json(self) -> "Namespace":
        """The `json_` functions as methods, as in `col("body").json().extract("$.id")`."""
        return _Json(self)

    def _with(self, **changes: object) -> Self:
        changed = copy.copy(self)
        vars(changed).update(changes)
        return changed

    def _matched(self, operator: Text, pattern: object, escape: object) -> "Expression":
        escaping = "" if escape is None else f" ESCAPE {operand(escape)}"
        return spelt(f"({self._sql} {operator} {operand(pattern)}{escaping})")

    def _called_with(self, method: Text, **parts: Text) -> "Expression":
        if self._call is None:
            raise TypeError(f"{method}() goes after a call such as col('x').sum(), and before over()")
        return from_call(self._call._replace(**parts))._with(_alias=self._alias)

    def _open_case(self, method: Text) -> Text:
        if not self._branches:
            raise ValueError(f"{method}() continues a CASE, so start with CaseExpression() or when()")
        return self._branches


class Namespace(Expression):
    """Any method that an expression lacks is the function of that name, after the `_prefix`."""

    _prefix = ""
    _renamed: ClassVar[Mapping[str, str]] = {}

    def __init__(self, subject: Expression) -> None:
        vars(self).update(vars(subject))

    def __getattr__(self, method: str) -> Callable[..., Expression]:
        if method.startswith("_"):
            raise AttributeError(method)
        return partial(self._applied, self._renamed.get(method, self._prefix + method))

    def _applied(self, function: str, *arguments: object, **named: object) -> Expression:
        at = function in _SUBJECT_SECOND
        return called(function, *arguments[:at], self, *arguments[at:], **named)


class _Times(Namespace):
    _renamed: ClassVar = {method: f"date_{method}" for method in ("diff", "part", "sub", "trunc")}


class _Json(Namespace):
    _prefix = "json_"
    _renamed: ClassVar = {"parse": "json"}


class _Lists(Namespace):
    _prefix = "list_"
    _renamed: ClassVar = {"flatten": "flatten", "mask": "list_where"}
    # Here these aggregate one list's elements, and not a column's rows.
    _WITHIN_A_LIST = words(
        """
        any_value avg bit_and bit_or bool_and bool_or count entropy first kurtosis last max median min mode
        product skewness string_agg sum
        """
    )

    def __getattribute__(self, name: str) -> object:
        return self.__getattr__(name) if name in _Lists._WITHIN_A_LIST else super().__getattribute__(name)


def spelt(sql: str) -> Expression:
    made = object.__new__(Expression)
    made._sql = sql
    return made


def operand(value: object) -> str:
    """Spell an expression or a value. A Python lambda is called once, with columns, to make a SQL one."""
    if isinstance(value, Expression):
        return value._sql
    if not (callable(value) and hasattr(value, "__code__")):
        return value_sql(value)
    # Its names must hide no column, and none of an enclosing lambda's.
    code = value.__code__
    names = [f"{name}_{id(value):x}" for name in code.co_varnames[: code.co_argcount]]
    return f"lambda {listed(map(name_sql, names))}: {operand(value(*map(Expression, names)))}"


def called(name: str | tuple[str, ...], /, *arguments: object, **named: object) -> Expression:
    texts = [*map(operand, arguments), *(f"{name_sql(key)} := {operand(it)}" for key, it in named.items())]
    return from_call(Call(".".join(map(quoted, [name] if isinstance(name, str) else name)), listed(texts)))


def from_call(call: Call) -> Expression:
    return spelt(str(call))._with(_call=call)


def branch(condition: object, value: object) -> str:
    return f" WHEN {operand(condition)} THEN {operand(value)}"


def case(branches: str, default: str = "NULL") -> Expression:
    return spelt(f"(CASE{branches} ELSE {default} END)")._with(_branches=branches, _default=default)


def _keys(parameter: str, given: Any) -> str:
    keys = [] if given is None else given if isinstance(given, list | tuple) else [given]
    for key in keys:
        if not isinstance(key, Expression):
            raise TypeError(f"{parameter} takes expressions, not {key!r}. Name a column with col()")
    return listed(key.as_order() for key in keys)


def _bound(distance: int | None, side_if_unbounded: str) -> str:
    if distance is None:
        return f"UNBOUNDED {side_if_unbounded}"
    side = "PRECEDING" if distance < 0 else "FOLLOWING"
    return f"{value_sql(abs(distance))} {side}" if distance else "CURRENT ROW"
