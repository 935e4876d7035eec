"""Rough nanoseconds for each row: of the steps of a pipeline, and of handing a row to another task."""

from collections.abc import Callable, Iterable, Sequence

from pelton.planner.logical.expressions import AggregateCall, Call, Cast, Column, Expr, Literal, references
from pelton.planner.optimizer.cost.selectivity import UNKNOWN
from pelton.planner.physical import pipelines as p
from pelton.planner.types import Family

_SIMPLE, _MATHS, _TEXT, _LOOK_UP = 0.5, 8.0, 15.0, 5.0
_RUNTIME_FILTER = 1.0
_PER_BYTE_MOVED, _PER_TEXT_MOVED = 0.25, 12.0

# Whether a column has so few values that an expression of it alone runs on its dictionary.
HasFewValues = Callable[[Column], bool]


def moving(columns: Iterable[Column]) -> float:
    return sum(_PER_TEXT_MOVED if c.type.is_text else c.type.width * _PER_BYTE_MOVED for c in columns)


def evaluating(values: Iterable[Expr], has_few_values: HasFewValues) -> float:
    total, seen, pending = 0.0, set(), list(values)
    while pending:
        value = pending.pop()
        if isinstance(value, Column | Literal) or value in seen:
            continue
        seen.add(value)
        own = _operation(value)
        is_of_one_column = len(value.references) == 1 and not value.can_fail and own > _SIMPLE
        if is_of_one_column and not value.definitions and all(map(has_few_values, value.references)):
            total += _SIMPLE
        else:
            total += own
            pending += value.operands
    return total


def step(step: p.Node, has_few_values: HasFewValues) -> float:
    own = 0.0
    if isinstance(step, p.Probe):
        own = _LOOK_UP
    elif isinstance(step, p.Aggregation):
        own = sum(_LOOK_UP for part in step.parts if not all(map(has_few_values, part.keys)))
    return own + evaluating(step.expressions(), has_few_values)


def of_pipeline(operators: Sequence[p.Operator], sink: p.Sink) -> float:
    """The work for each row of a pipeline's source, of which each filter is taken to drop most."""
    total, share = 0.0, 1.0
    for node in operators:
        tests = len(node.runtime_filters) if isinstance(node, p.Filter) else 0
        total += share * (step(node, lambda _: False) + tests * _RUNTIME_FILTER)
        share *= UNKNOWN if isinstance(node, p.Filter) else 1
    return total + share * (step(sink, lambda _: False) + moving(references(sink.expressions())))


def _operation(value: Expr) -> float:
    if isinstance(value, AggregateCall):
        return value.definition.nanoseconds if value.definition else _SIMPLE
    if isinstance(value, Call) and value.function.definition:
        return value.function.definition.nanoseconds
    if isinstance(value, Call | Cast) and any(part.type.is_text for part in (value, *value.operands)):
        return _TEXT
    is_named = isinstance(value, Call) and value.function.name.isidentifier()
    return _MATHS if is_named and value.type.family is Family.FLOAT else _SIMPLE
