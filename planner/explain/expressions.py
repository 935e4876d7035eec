"""Expressions as text."""

from collections import Counter
from collections.abc import Iterable

from pelton.planner.logical import expressions as ex
from pelton.planner.logical.graphs import Arguments
from pelton.planner.logical.plan import Direction
from pelton.planner.logical.sharing import SHARED
from pelton.planner.logical.values import describe, printable
from pelton.planner.types import BLOB, VARCHAR

_MOST_VALUES_SHOWN, _MOST_BYTES_SHOWN = 8, 1000
_PLANNERS_NAME = "value"
_KEYWORDS = {"~~": "LIKE", "~~*": "ILIKE"}


class Printer:
    """Numbers columns that share a name in order of appearance, so that the text is the same on every run."""

    def __init__(self) -> None:
        self._names: dict[ex.Column, str] = {}
        self._uses: Counter[str] = Counter()
        self._meanings: dict[ex.Expr, str] = {}

    def __call__(self, expression: ex.Expr) -> str:
        match expression:
            case ex.Column():
                return self._name(expression)
            case ex.Literal(bytes() as table, type) if len(table) > _MOST_BYTES_SHOWN and type is BLOB:
                return f"<{len(table)} bytes>"
            case ex.Literal(value, type):
                return describe(value, type)
            case ex.Call():
                return self._call(expression)
            case ex.AggregateCall(name, stored=stored) if stored:
                return f"{name}(stored {self.list(stored)})"
            case ex.AggregateCall(name, _, arguments, distinct=distinct, filter=filter, options=options):
                fractions = "".join(f", {option}" for option in options if isinstance(option, float))
                text = f"{name}({'DISTINCT ' * distinct}{self.list(arguments)}{fractions})"
                return f"{text} FILTER ({self(filter)})" if filter else text
            case ex.Cast(operand, type, lenient):
                return f"{'TRY_' * lenient}CAST({self(operand)} AS {type})"
            case ex.Compare(comparison, left, right):
                return f"{self._term(left)} {comparison.value} {self._term(right)}"
            case ex.And(terms):
                return " AND ".join(self._term(term, ex.Or) for term in terms)
            case ex.Or(terms):
                return " OR ".join(self._term(term, ex.And) for term in terms)
            case ex.Not(operand):
                return f"NOT {self._term(operand)}"
            case ex.IsNull(operand):
                return f"{self._term(operand)} IS NULL"
            case ex.InList(operand, values):
                shown = sorted(describe(value, operand.type) for value in values)
                more = [f"... {len(shown)} values"] * (len(shown) > _MOST_VALUES_SHOWN)
                return f"{self._term(operand)} IN ({', '.join(shown[:_MOST_VALUES_SHOWN] + more)})"
            case ex.Case(branches, otherwise):
                whens = " ".join(
                    f"WHEN {self(condition)} THEN {self(result)}" for condition, result in branches
                )
                return f"CASE {whens} ELSE {self(otherwise)} END"
        return f"{expression.__class__.__name__.lower()}({self.list(expression.operands)})"

    def list(self, expressions: Iterable[ex.Expr]) -> str:
        return ", ".join(map(self, expressions))

    def define(self, outputs: Iterable[tuple[ex.Column, ex.Expr]]) -> None:
        """Note what the planner's own columns stand for, since their name means nothing to a user."""
        self._meanings |= {c: self.plainly([value]) for c, value in outputs if c.name == _PLANNERS_NAME}

    def plainly(self, expressions: Iterable[ex.Expr]) -> str:
        return ", ".join(self._meanings.get(each) or self(each) for each in expressions)

    def graph(
        self, function: str, arguments: Arguments, ends: Iterable[ex.Expr], weight: ex.Expr | None
    ) -> str:
        named = [f"{name} := {describe(value, VARCHAR)}" for name, value in arguments if value is not None]
        return f"{function}({', '.join(named)}) over {self.list([*ends, *filter(None, [weight])])}"

    def named(self, outputs: Iterable[tuple[ex.Column, ex.Expr]]) -> str:
        return ", ".join(self(c) if c == value else f"{self(value)} AS {self(c)}" for c, value in outputs)

    def order(self, keys: Iterable[tuple[ex.Expr, Direction]]) -> str:
        return ", ".join(
            f"{self(key)}{' DESC' * d.descending}{' NULLS FIRST' * d.nulls_first}" for key, d in keys
        )

    def _call(self, call: ex.Call) -> str:
        name, arguments = call.function.name, [*call.arguments]
        if call.function.key == SHARED and (closure := call.function.closure):
            labels = {each: ex.Column.new("shared", each.type) for each in closure.parameters}
            named = self.named(zip(labels.values(), arguments, strict=True))
            return f"({self(closure.body.substitute(labels))} WITH {named})"
        if call.function.written is not None:
            arguments = [arguments[part] if isinstance(part, int) else part for part in call.function.written]
        if not _is_operator(call):
            return f"{name}({self.list(arguments)})"
        terms = [f"({self(value)})" if _is_operator(value) else self._term(value) for value in arguments]
        return f" {_KEYWORDS.get(name, name)} ".join(terms) if len(terms) > 1 else name + terms[0]

    def _term(self, expression: ex.Expr, needing_brackets: type = ex.Predicate) -> str:
        return f"({self(expression)})" if isinstance(expression, needing_brackets) else self(expression)

    def _name(self, column: ex.Column) -> str:
        if column not in self._names:
            self._uses[column.name] += 1
            uses = self._uses[column.name]
            self._names[column] = printable(column.name) + (f"#{uses}" if uses > 1 else "")
        return self._names[column]


def _is_operator(expression: ex.Expr) -> bool:
    return isinstance(expression, ex.Call) and not expression.function.name.isidentifier()


def limits(offset: int, count: int | None) -> str:
    return (f" limit {count}" if count is not None else "") + (f" offset {offset}" if offset else "")
