"""The everyday formats of printf and format, as one piece for each field, which is many times quicker."""

import re
from collections.abc import Sequence
from functools import reduce

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import U8, Text
from pelton.kernels.compiler.primitives import make_text
from pelton.kernels.declarations.scalar import call, native
from pelton.kernels.functions.scalar.casts.scanning import MINUS
from pelton.kernels.functions.scalar.casts.writing import write_digits
from pelton.kernels.functions.scalar.constants import integer
from pelton.kernels.functions.scalar.per_row import per_row
from pelton.kernels.functions.scalar.texts.building import concatenate
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import DOUBLE, VARCHAR, Family

# A piece is plain text, a field for a text, for an integer with any zeros before it, or for a fixed point.
PLAIN_PERCENT = re.compile(
    r"(?P<plain>[^%]+)|%(?:(?P<text>s)|(?P<whole>(?:0\d\d?)?d)|(?P<fixed>\.\d\d?f))", re.ASCII
)
PLAIN_BRACES = re.compile(
    r"(?P<plain>[^{}]+)|\{(?:(?P<any>)|:(?P<whole>(?:0\d\d?)?d|0\d\d?)|:(?P<fixed>\.\d\d?f))\}", re.ASCII
)
_MOST_BYTES = 40


def in_pieces(pattern: re.Pattern[str], template: Expr, values: Sequence[Expr]) -> Expr | None:
    """A format as joined pieces, or None unless it is constant and has one plain field for each value."""
    if not isinstance(template, Literal) or not isinstance(template.value, str):
        return None
    matches, left = list(pattern.finditer(template.value)), list(values)
    if "".join(match[0] for match in matches) != template.value:
        return None
    pieces: list[Expr] = []
    for match in matches:
        kind = str(match.lastgroup)
        piece = (
            Literal(match[0], VARCHAR) if kind == "plain" else left and _field(kind, match[kind], left.pop(0))
        )
        if not isinstance(piece, Expr):
            return None
        pieces.append(piece)
    return reduce(concatenate, pieces) if pieces and not left else None


def _field(kind: str, spec: str, value: Expr) -> Expr | None:
    if kind in ("text", "any") and value.type is VARCHAR:
        return value
    if kind in ("whole", "any") and value.type.family is Family.INTEGER:
        return call(_zero_padded, [value, integer(int(spec.rstrip("d") or 0))], VARCHAR)
    if kind == "fixed" and value.type is DOUBLE:
        return call(_fixed_point, [value, Literal(spec, VARCHAR)], VARCHAR)
    return None


@helper
def _padded_size(number: int, width: int) -> int:
    return max(width, _MOST_BYTES)


@native(size=_padded_size)
def _zero_padded(space: U8, number: int, width: int) -> Text:
    space[0], sign = MINUS, int(number < 0)
    return make_text(space, write_digits(space, sign, number, max(width - sign, 1)))


@per_row()
def _fixed_point(number: float, spec: str) -> str:
    return format(number, spec)
