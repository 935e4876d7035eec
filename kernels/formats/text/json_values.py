"""How the JSON in a file becomes a column's values."""

from pelton.kernels.formats.text.spellings import Spelling
from pelton.kernels.functions.scalar.json import parts
from pelton.kernels.functions.scalar.json.casts import Reading
from pelton.kernels.functions.scalar.json.spelling import minified
from pelton.kernels.values.nested import guards
from pelton.kernels.values.nested.building import retyped, unless_null
from pelton.planner.logical.expressions import Case, Expr, IsNull, Literal, Not
from pelton.planner.types import BOOLEAN, JSON, VARCHAR, SqlType


def read_json(value: Expr, spelling: Spelling) -> Expr:
    """Read JSON other than `null` as a column's value. A misfit is NULL, or in a nested type an error."""
    type = spelling.type
    if type is VARCHAR or type is JSON:
        return parts.as_text(value) if type is VARCHAR else minified(value)
    if type.is_nested:
        return nested_reading(spelling).read(value, type)
    if not spelling.is_guessed and not spelling.formats:
        return Reading(lenient=True).read(value, type)
    if type is BOOLEAN:
        exact = Case(((parts.is_kind(value, "BOOLEAN"), retyped(value, VARCHAR)),), Literal(None, VARCHAR))
        return spelling.read(exact)
    return spelling.read(retyped(value, VARCHAR) if type.is_numeric else parts.as_text(value))


def nested_reading(spelling: Spelling) -> Reading:
    """How a nested column and the values within it are read."""
    reading = _Exact if spelling.is_guessed else Reading
    return reading(False, refuses_other_keys=spelling.is_guessed, needs_all_keys=False)


class _Exact(Reading):
    def _scalar(self, value: Expr, type: SqlType) -> Expr:
        read = read_json(value, Spelling(type))
        return unless_null(guards.json_shape(value, Not(IsNull(read))), read)
