"""printf and format, as the {fmt} library that DuckDB uses has them. Python's own `format` writes the
numbers."""

import itertools
import math
import re
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from pelton.kernels.declarations.scalar import call, macro
from pelton.kernels.functions.scalar.per_row import per_row
from pelton.kernels.functions.scalar.texts.plain_formats import PLAIN_BRACES, PLAIN_PERCENT, in_pieces
from pelton.planner.errors import DataError, NotSupportedError
from pelton.planner.logical.catalog import Wildcard
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import BOOLEAN, DOUBLE, HUGEINT, VARCHAR, Family

_PERCENT = re.compile(
    r"%(?:(?P<place>\d+)\$)?(?P<flags>[-+ #0,_']*)(?P<width>\*|\d*)(?:\.(?P<precision>\*|\d*))?"
    r"(?P<size>hh|ll|[hljztL]|)(?P<kind>.?)",
    re.DOTALL | re.ASCII,
)
_UNSIGNED = re.compile(r"%[^a-zA-Z%]*[hl]*[uxXob]")
_BRACES = re.compile(r"\{\{|\}\}|\{(?P<place>\d*)(?::(?P<spec>(?:[^{}]|\{\d*\})*))?\}|[{}]", re.ASCII)
_NESTED = re.compile(r"\{(\d*)\}", re.ASCII)
_SPEC = re.compile(
    r"(?:(?P<fill>.)?(?P<align>[<>^=]))?(?P<sign>[-+ ]?)(?:t(?P<chosen>.)|(?P<separator>[,_']))?"
    r"(?P<alternate>#?)(?P<zero>0?)(?P<width>\d*)(?:\.(?P<precision>\d+))?(?P<kind>[a-zA-Z]?)",
    re.DOTALL | re.ASCII,
)
_BITS = {"hh": 8, "h": 16}
_WIDEST = 1 << 24


class _Spec(NamedTuple):
    kind: str
    fill: str
    align: str
    sign: str
    separator: str
    is_alternate: bool
    width: int
    precision: int | None


@macro("printf", (VARCHAR,), examples={"printf('100%%')": "100%"})
@macro(
    "printf",
    (VARCHAR, Wildcard.ANY),
    examples={"printf('%s: %05.1f', 'km', 2.26)": "km: 002.3"},
    variadic=True,
)
def printf(template: Expr, *values: Expr) -> Expr:
    """The values, written into a format as in C."""
    is_signed = isinstance(template, Literal) and not _UNSIGNED.search(str(template.value))
    if not is_signed and any(value.type is HUGEINT for value in values):
        raise NotSupportedError("A HUGEINT with an unsigned specifier of printf is not supported")
    passed = list(map(_passed, values))
    return in_pieces(PLAIN_PERCENT, template, passed) or call(_printed, [template, *passed], VARCHAR)


@macro("format", (VARCHAR,), examples={"format('{{}}')": "{}"})
@macro(
    "format", (VARCHAR, Wildcard.ANY), examples={"format('{}: {:,}', 'km', 1234)": "km: 1,234"}, variadic=True
)
def format_values(template: Expr, *values: Expr) -> Expr:
    """The values, written in place of the `{}` of a format, much as in Python."""
    passed = list(map(_passed, values))
    return in_pieces(PLAIN_BRACES, template, passed) or call(_formatted, [template, *passed], VARCHAR)


def _passed(value: Expr) -> Expr:
    if value.type.family is Family.INTEGER or value.type is BOOLEAN:
        return value
    return cast(value, DOUBLE if value.type.is_numeric else VARCHAR)


@per_row(can_fail=True)
def _printed(template: str, *values: Any) -> str:
    take = _taker(values, 1)

    def written(match: re.Match[str]) -> str:
        if match[0] == "%%":
            return "%"
        flags, kind = match["flags"], match["kind"]
        width, precision = (take("") if n == "*" else n and int(n) for n in match.group("width", "precision"))
        value = take(match["place"] or "")
        if not kind or not isinstance(width or 0, int) or not isinstance(precision or 0, int):
            raise DataError(f"The format {template!r} has an invalid specifier, {match[0]}")
        if isinstance(value, int) and not isinstance(value, bool):
            bits = _BITS.get(match["size"], 64)
            least = -(1 << bits - 1) if kind in "di" else 0
            value = (
                (value - least) % (1 << bits) + least
                if match["size"] in _BITS or value < 0 == least
                else value
            )
            if kind == "c" and 0 <= value < 0x80:
                value, kind = chr(value), "s"
            elif precision == "":  # A bare point parts the thousands.
                flags, precision = f"{flags}.", None
        is_left = "-" in flags or (width or 0) < 0
        has_zeros = "0" in flags and not is_left and not isinstance(value, str)
        spec = _Spec(
            "d" if kind in "iu" else kind,
            "0" if has_zeros else " ",
            "=" if has_zeros else "<" if is_left else ">",
            "+" if "+" in flags else " " * (" " in flags),
            next((flag for flag in flags if flag in ",_'."), ""),
            "#" in flags and value != 0,
            abs(width or 0),
            None if precision is None else max(precision or 0, 0),
        )
        return _written(value, spec)

    return _PERCENT.sub(written, template)


@per_row(can_fail=True)
def _formatted(template: str, *values: Any) -> str:
    take = _taker(values, 0)

    def written(match: re.Match[str]) -> str:
        if match[0] in ("{{", "}}"):
            return match[0][0]
        if match["place"] is None:
            raise DataError(f"The format {template!r} has a brace that opens or closes no valid field")
        value = take(match["place"])
        parts = _SPEC.fullmatch(_NESTED.sub(lambda inner: str(take(inner[1])), match["spec"] or ""))
        is_text = isinstance(value, str)
        if (
            not parts
            or (is_text and (parts["zero"] or parts["sign"]))
            or (isinstance(value, int) and parts["precision"])
        ):
            raise DataError(f"The format {match[0]} doesn't suit the value {value!r}")
        is_word = is_text or (isinstance(value, bool) and not parts["kind"])
        spec = _Spec(
            parts["kind"],
            "0" if parts["zero"] else parts["fill"] or " ",
            "=" if parts["zero"] else parts["align"] or ("<" if is_word else ">"),
            parts["sign"].strip("-"),
            parts["chosen"] or parts["separator"] or "",
            bool(parts["alternate"]),
            int(parts["width"] or 0),
            int(parts["precision"]) if parts["precision"] else None,
        )
        return _written(value, spec)

    return _BRACES.sub(written, template)


def _taker(values: Sequence[Any], first: int) -> Callable[[str], Any]:
    """A function that gives the value at a place, counted from `first`, or with no place the next value."""
    following: Iterator[int] = itertools.count()
    kinds: set[bool] = set()

    def take(place: str) -> Any:
        kinds.add(bool(place))
        at = int(place) - first if place else next(following)
        if len(kinds) > 1 or not 0 <= at < len(values):
            raise DataError("A format must number all its fields or none, and have a value for each")
        return int(values[at]) if isinstance(values[at], Decimal) else values[at]  # A HUGEINT, from Arrow.

    return take


def _written(value: Any, spec: _Spec) -> str:
    if max(spec.width, spec.precision or 0) > _WIDEST:
        raise DataError("A field of a format is too wide")
    prefix = ""
    if spec.kind in ("a", "A", "n", "L") or (spec.separator and spec.kind in ("x", "X", "o", "b", "B")):
        raise NotSupportedError(f'The specifier "{spec.separator}{spec.kind}" of a format is not supported')
    if isinstance(value, str | bool) and spec.kind in ("", "s"):
        body = (value if isinstance(value, str) else str(value).lower())[: spec.precision]
    elif isinstance(value, int) and spec.kind in ("", "d", "x", "X", "o", "b", "B"):
        prefix, body = _integer(value, spec)
    elif isinstance(value, float) and spec.kind in ("", "e", "E", "f", "F", "g", "G"):
        prefix, body = "-" if math.copysign(1, value) < 0 else spec.sign, _float(abs(value), spec)
    else:
        raise DataError(f'The specifier "{spec.kind}" doesn\'t suit the value {value!r}')
    room = max(spec.width - len(prefix + body), 0)
    before = {"<": 0, "^": room // 2}.get(spec.align, room)
    if spec.align == "=":
        if isinstance(value, float) and not math.isfinite(value):
            raise NotSupportedError("Padding an infinity or a NaN with zeros is not supported")
        return prefix + spec.fill * room + body
    return spec.fill * before + prefix + body + spec.fill * (room - before)


def _integer(value: int, spec: _Spec) -> tuple[str, str]:
    is_decimal = spec.kind in ("", "d")
    digits = format(abs(value), "," if is_decimal else spec.kind.replace("B", "b")).replace(
        ",", spec.separator
    )
    base = "0" + spec.kind.strip("o") if spec.is_alternate and not is_decimal else ""
    return ("-" if value < 0 else spec.sign) + base, digits.zfill(spec.precision or 0)


def _float(size: float, spec: _Spec) -> str:
    if spec.kind:
        text = format(
            size, f"{'#' * spec.is_alternate},.{6 if spec.precision is None else spec.precision}{spec.kind}"
        )
    elif spec.precision == 0:
        raise NotSupportedError("A precision of 0 in a format, without a type, is not supported")
    else:
        text = format(size, f"#,.{spec.precision}g" if spec.precision else ",")
        text += "0" * text.endswith(".")
    marks = {",": spec.separator, ".": "," if spec.separator == "." else "."}
    return text.translate(str.maketrans(marks))
