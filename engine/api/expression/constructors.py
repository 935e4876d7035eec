"""The module's functions that start an expression."""

from collections.abc import Iterable, Mapping
from functools import partial

from pelton.api.expression.expression import Call, Expression, branch, called, case, from_call, operand, spelt
from pelton.api.spelling import listed, name_sql
from pelton.planner.errors import InvalidInputException
from pelton.planner.parser import syntax
from pelton.planner.parser.fragments import fragment, fragments
from pelton.planner.parser.tokens import tokenize

Name = str | Expression


def col(*parts: str) -> Expression:
    """A column, by its name or after its table's. No part is split at its dots."""
    return spelt(name_sql(*parts))._with(_column=parts)


def ColumnExpression(*names: str) -> Expression:
    """The same as `col`, but that `"*"` stands for all the columns."""
    return star() if names == ("*",) else col(*names)


def lit(value: object) -> Expression:
    """A Python value as a constant."""
    return spelt(operand(value))


def fn(name: str | tuple[str, ...], /, *args: object, **named: object) -> Expression:
    """A call of any SQL function. A tuple names one in a schema."""
    return called(name, *args, **named)


def FunctionExpression(function_name: str | tuple[str, ...], *args: object) -> Expression:
    return called(function_name, *args)


def sql_expr(sql: str) -> Expression:
    """One expression in SQL's own text."""
    return spelt(f"({fragment(sql, 'expression').text})")


def SQLExpression(expression: str) -> Expression:
    """One item of a select list in SQL's own text, which may have an alias."""
    (node, text), *rest = fragments(expression, "select list")
    if rest:
        raise InvalidInputException(f"SQLExpression takes one expression, but {expression!r} has more")
    if type(node) is not syntax.Alias:
        return spelt(text if node.find(syntax.Star) is node else f"({text})")
    tokens = tokenize(text)
    kept = tokens[2:] if tokens[1].word == ":" else tokens[: -2 if tokens[-2].word == "AS" else -1]
    return sql_expr(text[kept[0].start : kept[-1].end]).alias(node.alias)


def star(exclude: Name | Iterable[Name] | None = (), rename: Mapping[str, str] | None = None) -> Expression:
    """All the columns, but for those to `exclude`, and with some renamed."""
    names = [exclude] if isinstance(exclude, str | Expression) else exclude or ()
    clauses = {
        "EXCLUDE": listed(map(_name, names)),
        "RENAME": listed(f"{name_sql(old)} AS {name_sql(new)}" for old, new in (rename or {}).items()),
    }
    return spelt("*" + "".join(f" {clause} ({text})" for clause, text in clauses.items() if text))


def StarExpression(*, exclude: Iterable[Name] | None = None) -> Expression:
    return star(exclude)


def coalesce(*values: object) -> Expression:
    """The first of the values that isn't NULL."""
    if not values:
        raise InvalidInputException("coalesce() needs at least one value")
    return spelt(f"COALESCE({listed(map(operand, values))})")


def count_all() -> Expression:
    """The count of the rows."""
    return from_call(Call("count", "*"))


def DefaultExpression() -> Expression:
    """A column's default, for `insert` and `update`."""
    return spelt("DEFAULT")


def LambdaExpression(lhs: Name | tuple[Name, ...], rhs: object) -> Expression:
    """The lambda with the parameters `lhs` and the body `rhs`, for `list_transform` and the like."""
    return spelt(f"lambda {listed(map(_name, lhs if isinstance(lhs, tuple) else [lhs]))}: {operand(rhs)}")


def CaseExpression(condition: object, value: object) -> Expression:
    """A CASE of one branch. Add to it with `when` and `otherwise`."""
    return case(branch(condition, value))


class _When:
    """A CASE whose last condition has no value yet."""

    def __init__(self, branches: str, condition: object) -> None:
        self._branches, self._condition = branches, condition

    def then(self, value: object) -> "_Then":
        return _Then(self._branches + branch(self._condition, value))


class _Then:
    """A CASE that takes another `when`, or is finished by `otherwise` or `end`."""

    def __init__(self, branches: str) -> None:
        self._branches = branches

    def when(self, condition: object) -> _When:
        return _When(self._branches, condition)

    def otherwise(self, value: object) -> Expression:
        return case(self._branches, operand(value))

    def end(self) -> Expression:
        return case(self._branches)


def when(condition: object) -> _When:
    """Start a CASE, as in `when(col("x") > 0).then("plus").otherwise("minus")`."""
    return _When("", condition)


def _name(name: Name) -> str:
    return name_sql(*name._column) if isinstance(name, Expression) else name_sql(name)


CoalesceOperator, ConstantExpression = coalesce, lit
row_number, rank, dense_rank, ntile = (
    partial(called, f) for f in ("row_number", "rank", "dense_rank", "ntile")
)
lag, lead, first_value, last_value = (
    partial(called, f) for f in ("lag", "lead", "first_value", "last_value")
)
