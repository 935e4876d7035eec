"""Syntax trees to bound statements: every name resolved, every expression typed, every cast explicit.

`bind` descends from `statements` through `queries`, `select` and `joins` to `expressions`, and leaves no
syntax node in a plan.
"""

from pelton.planner.binder.expression.literals import bind_parameter, name_parameters
from pelton.planner.binder.function.sequences import needed_sequences
from pelton.planner.binder.statement.generic import bind_generic, may_be_generic
from pelton.planner.binder.statement.statements import bind, bind_materialized
from pelton.planner.binder.syntax.type_names import named_type

__all__ = [
    "bind",
    "bind_generic",
    "bind_materialized",
    "bind_parameter",
    "may_be_generic",
    "name_parameters",
    "named_type",
    "needed_sequences",
]
