"""The mode and entropy, from a count of each value.

A value that isn't a text is counted as the fewest little-endian bytes that hold it as a signed integer, so
they don't depend on its type's width.
"""

from pelton.kernels.compiler.memory import I128, U8, Text
from pelton.kernels.compiler.primitives import c_math, empty_text, leading_zeros, make_text, narrow, wide
from pelton.kernels.declarations.scalar import Space, call, native
from pelton.kernels.functions.aggregate.declare import aggregate_call, aggregate_macro
from pelton.kernels.functions.aggregate.tallies import TALLY_BYTES, Tallies, after, count_at, value_at
from pelton.kernels.functions.scalar.times.intervals import normalized_interval
from pelton.kernels.vectors.comparing import float_key, float_of_key
from pelton.planner.logical.catalog import Wildcard
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Coalesce, Expr, Literal
from pelton.planner.types import BIGINT, BLOB, BOOLEAN, DOUBLE, INTERVAL, NULL, TINYINT, Family

_VALUES = "FROM (VALUES ('a'), ('b'), ('b'), ('c'), (NULL)) t(x)"


@aggregate_macro("mode", (Wildcard.ANY,), examples={f"mode(x) {_VALUES}": "b"}, sliding="mode")
def mode(value: Expr) -> Expr:
    """The commonest value. Of several it is the first, where DuckDB gives any."""
    type = value.type
    if type in (BOOLEAN, NULL):
        return cast(mode(cast(value, TINYINT)), type)
    commonest = call(_commonest, [_tallies(value)], type if type.is_text else BLOB)
    if type.is_text:
        return commonest
    return call(_float_of if type.family is Family.FLOAT else _integer_of, [commonest], type)


@aggregate_macro("entropy", (Wildcard.ANY,), examples={f"entropy(x) {_VALUES}": 1.5}, sliding="entropy")
def entropy(value: Expr) -> Expr:
    """Shannon's entropy of the values, in bits. It is 0 for none."""
    return Coalesce((call(_entropy, [_tallies(value)], DOUBLE), Literal(0.0, DOUBLE)))


def _tallies(value: Expr) -> Expr:
    if value.type.family is Family.FLOAT:
        value = call(_key_of, [value], BIGINT)
    elif value.type is INTERVAL:
        value = call(normalized_interval, [value], INTERVAL)
    return aggregate_call(
        "tallies", Tallies, [value if value.type.is_text else call(_bytes_of, [value], BLOB)], BLOB
    )


@native()
def _key_of(number: float) -> int:
    return float_key(float(number))


@native(size=Space(16))
def _bytes_of(space: U8, number: int) -> Text:
    whole = I128(space)[0] = wide(number)
    return make_text(space, (136 - narrow(leading_zeros(whole ^ whole >> 127))) >> 3)


@native()
def _integer_of(entry: Text) -> int:
    number = wide(-1 if len(entry) and entry.data[len(entry) - 1] >= 0x80 else 0)
    for at in range(len(entry) - 1, -1, -1):
        number = number << 8 | entry.data[at]
    return number


@native()
def _float_of(entry: Text) -> float:
    return float_of_key(narrow(_integer_of(entry)))


@native()
def _commonest(tallies: Text) -> Text:
    best = start = 0
    while start + TALLY_BYTES <= len(tallies):
        if count_at(tallies, start) > count_at(tallies, best):
            best = start
        start = after(tallies, start)
    return value_at(tallies, best) if start else empty_text()


@native()
def _entropy(tallies: Text) -> float:
    total, bits, start = 0.0, 0.0, 0
    while start + TALLY_BYTES <= len(tallies):
        total, start = total + count_at(tallies, start), after(tallies, start)
    start = 0
    while start + TALLY_BYTES <= len(tallies):
        share = count_at(tallies, start) / total
        bits, start = bits - share * c_math("log2", share), after(tallies, start)
    return bits
