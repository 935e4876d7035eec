"""Remove Projects that only rename, and merge stacked ones, so that joins lie directly on one another.

    Before: SELECT x + 1 FROM (SELECT a * b AS x FROM t)
    After:  SELECT a * b + 1 FROM t

The trap is a computed column that is read twice: merging would compute it twice, and draw a volatile one
twice. A call with state must not move under a CASE either, or change places with another. Where columns are
known by position, in a union's branch, a Let's definition or the result, one Project puts them back.
"""

from collections import Counter

from pelton.planner.logical.expressions import Column, Expr, Literal
from pelton.planner.logical.plan import Aggregate, Let, Named, Plan, Project, Recursion, UnionAll

Renames = dict[Column, Expr]


def merge_projections(plan: Plan) -> Plan:
    """Merge the Projects of `plan`, which keeps exactly the columns that it had."""
    merged, renames = _merged(plan)
    if merged.columns == plan.columns:
        return merged
    return _projected(merged, tuple([(column, renames.get(column, column)) for column in plan.columns]))


def _merged(plan: Plan) -> tuple[Plan, Renames]:
    """The plan, and the columns that now stand for those that it lost."""
    match plan:
        case UnionAll() | Recursion():
            return plan.map_inputs(merge_projections), {}
        case Let(name, definition, body):
            body, renames = _merged(body)
            return Let(name, merge_projections(definition), body), renames
        case Project(source, outputs):
            source, renames = _merged(source)
            outputs = tuple([(column, value.substitute(renames)) for column, value in outputs])
            if all(type(value) is Column for _, value in outputs):
                return source, {column: value for column, value in outputs if column != value}
            return _projected(source, outputs), {}
    renames = {}

    def merge_input(source: Plan) -> Plan:
        source, own = _merged(source)
        renames.update(own)
        return source

    plan = plan.map_inputs(merge_input)
    if renames:
        plan = plan.map_expressions(lambda value: value.substitute(renames))
    return plan, {} if isinstance(plan, Aggregate) else renames


def _projected(source: Plan, outputs: tuple[Named, ...]) -> Plan:
    if not isinstance(source, Project) or source.is_serial:
        return Project(source, outputs)
    values = {column: value for column, value in source.outputs if column != value}
    uses = Counter(part for _, value in outputs for part in value.walk() if type(part) is Column)
    if any(uses[column] > 1 and not isinstance(value, Column | Literal) for column, value in values.items()):
        return Project(source, outputs)
    return _projected(source.source, tuple([(column, value.substitute(values)) for column, value in outputs]))
