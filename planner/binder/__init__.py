"""SQL text to bound statements: every name resolved, every expression typed, every cast explicit.

`parse` reads text with sqlglot, under DuckDB's grammar. `bind` then descends from `statements` through
`queries`, `select` and `joins` to `expressions`, and leaves no sqlglot object in a plan.
"""

from pelton.planner.binder.constraints import violations
from pelton.planner.binder.literals import name_parameters
from pelton.planner.binder.parsing import Parsed, is_complete, parse
from pelton.planner.binder.statements import bind
from pelton.planner.binder.type_names import named_type

__all__ = ["Parsed", "bind", "is_complete", "name_parameters", "named_type", "parse", "violations"]
