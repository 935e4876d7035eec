"""Constants: the types of written numbers, and the values of parameters."""

import re
from collections.abc import Mapping, Sequence

from pelton.planner import types
from pelton.planner.binder.syntax.parts import take
from pelton.planner.errors import InvalidInputException
from pelton.planner.logical import values
from pelton.planner.logical.coercion import settled
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.parser.errors import error_at, not_supported
from pelton.planner.parser.tree import Node

Parameters = Sequence[object] | Mapping[str, object] | None

_NUMBER = re.compile(r"(-?)([0-9]*)(\.[0-9]*)?([eE][-+]?[0-9]+)?")
_HUGEINT_DIGITS = 39


def bind_literal(node: Node) -> Literal:
    text, is_string = take(node, "this", "is_string")
    if is_string:
        return Literal(text, types.VARCHAR)
    parts = _NUMBER.fullmatch(text.replace("_", ""))
    if parts is None:
        raise error_at(node, f'Syntax error at or near "{text}"')
    sign, whole, fraction, exponent = parts.groups("")
    if not fraction and not exponent:
        return _integer(node, sign, whole.lstrip("0") or "0")
    digits = whole + fraction[1:]
    if exponent or len(digits) > types.MAX_DECIMAL_PRECISION:
        return Literal(float(parts[0]), types.DOUBLE)
    return Literal(int(sign + digits), types.decimal(len(digits), len(fraction) - 1))


def _integer(node: Node, sign: str, digits: str) -> Literal:
    if len(digits) <= _HUGEINT_DIGITS:
        constant = values.literal(int(sign + digits))
        if constant.value == -(1 << 31):  # DuckDB types the digits first, and they outgrow INTEGER.
            return Literal(constant.value, types.BIGINT)
        if constant.type is not types.DOUBLE:
            return constant
    raise not_supported(node, "An integer beyond HUGEINT and UHUGEINT")


def name_parameters(wanted: frozenset[str], given: Parameters) -> dict[str, object]:
    """The given values by lower-case name or position, which must be exactly those `wanted`."""
    if isinstance(given, Mapping):
        named = {str(name).lower(): value for name, value in given.items()}
    elif isinstance(given, str | bytes) or not (given is None or hasattr(given, "__len__")):
        raise InvalidInputException(f"Parameters must be a list, tuple or dict, not {type(given).__name__}")
    else:
        named = {str(position): value for position, value in enumerate(() if given is None else given, 1)}
    faults = {"No value was given for": wanted - named.keys(), "Unused:": named.keys() - wanted}
    for fault, names in faults.items():
        if names:
            listed = ", ".join(f"${name}" for name in sorted(names, key=lambda name: (len(name), name)))
            raise InvalidInputException(f"The parameters don't match the statement. {fault} {listed}")
    return named


def bind_parameter(value: object) -> Expr:
    """Bind a parameter. Text adapts as if written, an integer keeps its type, and EXECUTE's are bound."""
    if isinstance(value, Expr):
        return value
    constant = values.literal(value)
    return constant if constant.type is types.VARCHAR else settled(constant)
