"""Between moments in UTC and the clock of a zone. Infinity stays where it is."""

from typing import Any

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I64, Text
from pelton.kernels.compiler.primitives import checked_add
from pelton.kernels.declarations.scalar import arrow, call, native
from pelton.kernels.functions import clock
from pelton.kernels.functions.scalar.times.calendar import DAY, SECOND, is_finite_timestamp
from pelton.kernels.functions.scalar.times.nanoseconds import keeping_nanoseconds
from pelton.kernels.functions.scalar.times.zones.rules import LAST_LISTED, rules_of
from pelton.kernels.vectors.comparing import last_not_above
from pelton.planner.errors import DataError
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import BLOB, TIMESTAMP, TIMESTAMPTZ, Family

_CYCLE = 146_097 * DAY
_OUT_OF_RANGE = "{0} is out of range for {type}"


def session_rules() -> Literal:
    return Literal(rules_of(clock.running().zone), BLOB)


def named_rules(name: Expr, *, lenient: bool = False) -> Expr:
    if isinstance(name, Literal):
        return Literal(rules_of(name.value) if isinstance(name.value, str) else None, BLOB)
    return call(_rules_or_null if lenient else _rules, [name], BLOB)


def local(moment: Expr, rules: Expr | None = None, *, lenient: bool = False) -> Expr:
    """What the clock shows at a timestamp with a zone. Any other value is returned as it is."""
    if moment.type.family is not Family.TIMESTAMPTZ:
        return moment
    return keeping_nanoseconds(
        moment, lambda whole: call(on_clock, [whole, rules or session_rules()], TIMESTAMP), lenient=lenient
    )


def universal(timestamp: Expr, rules: Expr | None = None, *, lenient: bool = False) -> Expr:
    """The moment at which the clock shows a TIMESTAMP or a TIMESTAMP_NS."""
    return keeping_nanoseconds(
        timestamp,
        lambda whole: call(in_utc, [whole, rules or session_rules()], TIMESTAMPTZ, lenient=lenient),
        lenient=lenient,
    )


@arrow(can_fail=True)
def _rules(names: Any) -> Any:
    return _each_once(names, rules_of)


@arrow(partial=True)
def _rules_or_null(names: Any) -> Any:
    def or_none(name: str) -> bytes | None:
        try:
            return rules_of(name)
        except DataError:
            return None

    return _each_once(names, or_none)


def _each_once(names: Any, rules: Any) -> Any:
    """Look up each zone's rules once, and return a dictionary array, so that rows share them."""
    import pyarrow as pa

    encoded = names.dictionary_encode()
    blobs = pa.array(list(map(rules, encoded.dictionary.to_pylist())), pa.binary())
    return pa.DictionaryArray.from_arrays(encoded.indices, blobs)


@helper
def _listed(moment: int) -> int:
    """Move a moment by whole 400-year cycles into the years that the rules list."""
    return LAST_LISTED - _CYCLE + (moment - LAST_LISTED) % _CYCLE if moment > LAST_LISTED else moment


@helper
def _offset(moment: int, rules: Text, column: int) -> int:
    """The offset from UTC at a moment, looked up by one of the rules' two columns of starts."""
    words, count = I64(rules.data), len(rules) // 24
    return words[2 * count + last_not_above(words + column * count, count, _listed(moment))] if count else 0


@helper
def offset_at(moment: int, rules: Text) -> int:
    return _offset(moment, rules, 0)


@helper
def offset_seconds(ticks: int, ticks_per_second: int, rules: Text) -> int:
    """The offset from UTC in seconds, at a moment in microseconds or nanoseconds."""
    return offset_at(ticks if ticks_per_second == SECOND else ticks // 1000, rules) // SECOND


@helper
def offset_on_clock(shown: int, rules: Text) -> int:
    return _offset(shown, rules, 1)


@native()
def on_clock(moment: int, rules: Text) -> int:
    shown, fits = checked_add(moment, offset_at(moment, rules))
    return shown if fits and is_finite_timestamp(moment) else moment


@native(fails=_OUT_OF_RANGE)
def in_utc(shown: int, rules: Text) -> tuple[int, bool]:
    """The moment of a clock time: the later if it is shown twice, and by the earlier offset if skipped."""
    if not is_finite_timestamp(shown):
        return shown, True
    moment, fits = checked_add(shown, -offset_on_clock(shown, rules))
    return moment, fits and is_finite_timestamp(moment)


@native(fails=_OUT_OF_RANGE)
def first_reached(shown: int, rules: Text) -> tuple[int, bool]:
    """When the clock first shows a time, or jumps over it."""
    starts, count, listed = I64(rules.data), len(rules) // 24, _listed(shown)
    moment, fits = in_utc(shown, rules)
    if count == 0 or not fits or not is_finite_timestamp(shown):
        return moment, fits
    offsets, period = starts + 2 * count, last_not_above(starts + count, count, listed)
    first = listed - offsets[period]
    if period + 1 < count and first > starts[period + 1]:
        first = starts[period + 1]
    elif period > 0 and listed - offsets[period - 1] < starts[period]:
        first = listed - offsets[period - 1]
    return first + (shown - listed), True
