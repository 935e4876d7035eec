"""Leave only Literals in Values: a row that must be computed becomes a Project, in a UnionAll.

Before: VALUES (1), (2), (random())
After:  VALUES (1), (2) UNION ALL SELECT random()
"""

from itertools import groupby

from pelton.planner.logical.building import ONE_ROW
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.logical.plan import Plan, Project, UnionAll, Values


def split_values(plan: Plan) -> Plan:
    """Split a Values. It promises order, so constant rows stay together only while they are adjacent."""
    if not isinstance(plan, Values) or all(map(_is_constant, plan.rows)):
        return plan
    if len(plan.rows) == 1:
        return Project(ONE_ROW, tuple(zip(plan.columns, plan.rows[0], strict=True)))
    branches = []
    for is_constant, rows in groupby(plan.rows, _is_constant):
        for run in [tuple(rows)] if is_constant else [(row,) for row in rows]:
            branches.append(split_values(Values(tuple(column.copy() for column in plan.columns), run)))
    return UnionAll(tuple(branches), plan.columns)


def _is_constant(row: tuple[Expr, ...]) -> bool:
    return all(type(value) is Literal for value in row)
