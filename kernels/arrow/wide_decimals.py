"""Arrow's decimals of more digits than a DECIMAL has, as text or as the doubles that spell them exactly."""

from decimal import Decimal

import pyarrow as pa

from pelton.planner.errors import DataError
from pelton.planner.types import SqlType


class LostDigitsError(DataError):
    """A decimal has no double that is spelled like it."""


def narrowed(decimals: pa.Array, type: SqlType) -> pa.Array:
    """Convert wide decimals to DOUBLE or VARCHAR. Arrow's own cast can miss the nearest double."""
    import pyarrow.compute as pc

    texts = decimals.cast(pa.large_string())
    if type.is_text:
        return texts
    doubles = texts.cast(pa.float64())
    # The nearest double has the magnitude of its decimal, so they are equal if their digits are.
    ours, theirs = (
        pc.utf8_trim(pc.replace_substring_regex(each, r"[eE].*|[-.]", ""), "0")
        for each in (doubles.cast(pa.large_string()), texts)
    )
    if len(lost := texts.filter(pc.not_equal(ours, theirs))):
        raise LostDigitsError(f"The decimal {Decimal(lost[0].as_py()):f} has too many digits for a DOUBLE")
    return doubles
