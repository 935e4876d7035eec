"""Functions that take the name of a part, which may vary by row."""

from collections.abc import Callable
from contextlib import suppress

from pelton.kernels.compiler.memory import Text
from pelton.kernels.declarations.scalar import call, native
from pelton.kernels.functions.scalar.texts.characters import lower
from pelton.kernels.functions.scalar.times.units import PARTS
from pelton.planner.errors import DataError, NotSupportedError
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Case, Expr, InList, Literal
from pelton.planner.types import BOOLEAN, SqlType


def for_part(part: Expr, type: SqlType, build: Callable[[str], Expr]) -> Expr:
    """What `build` makes of a constant name. A varying one chooses among all that it takes, as this
    `type`."""
    null = Literal(None, type)
    if isinstance(part, Literal):
        return build(part.value) if isinstance(part.value, str) else null
    name, branches = lower(part), []
    for known in dict.fromkeys(PARTS.values()):
        spellings = frozenset(spelling for spelling, meaning in PARTS.items() if meaning == known)
        with suppress(DataError, NotSupportedError):
            branches.append((InList(name, spellings), cast(build(known), type)))
    return Case((*branches, (call(_unknown, [part], BOOLEAN), null)), null)


@native(fails="{0} is not a part of a date that this function takes")
def _unknown(name: Text) -> tuple[bool, bool]:
    return False, False
