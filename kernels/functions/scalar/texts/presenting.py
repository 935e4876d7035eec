"""Bars, and sizes in bytes."""

import math
import re
from decimal import Decimal

from pelton.kernels.functions.scalar.per_row import per_row
from pelton.planner.errors import DataError
from pelton.planner.types import BIGINT, DOUBLE, UBIGINT, VARCHAR

_EIGHTHS = ("", *"▏▎▍▌▋▊▉")
_WIDEST_BAR = 1000
_SIZE = re.compile(r"\s*((?:\d+\.?\d*|\.\d+)(?:e-?\d+)?)\s*([a-z]+)\s*", re.ASCII)
_UNITS = dict.fromkeys(["b", "byte", "bytes"], 1) | {
    unit: 1024**power if unit.endswith("ib") else 1000**power
    for power, name in enumerate(["kilo", "mega", "giga", "tera"], 1)
    for unit in (name[0], f"{name[0]}b", f"{name[0]}ib", f"{name}byte", f"{name}bytes")
}


@per_row(
    "bar",
    *[((DOUBLE,) * count, VARCHAR) for count in (3, 4)],
    examples={"bar(5, 0, 10, 5)": "██▌  "},
    can_fail=True,
)
def bar(value: float, least: float, greatest: float, width: float = 80.0) -> str:
    """A bar as long as the value is far from the second argument to the third, in 80 or that many columns."""
    if not 1 <= width <= _WIDEST_BAR:
        raise DataError(f"The width of a bar must be from 1 to {_WIDEST_BAR}")
    if math.isnan(value) or math.isnan(least) or math.isnan(greatest) or value <= least:
        length = 0.0
    else:
        length = width if value >= greatest else width * (value - least) / (greatest - least)
    if not math.isfinite(length):
        raise DataError("The length of a bar must be finite")
    whole, rest = divmod(int(length * len(_EIGHTHS)), len(_EIGHTHS))
    return ("█" * whole + _EIGHTHS[rest]).ljust(int(width))


@per_row(
    "format_bytes formatreadablesize pg_size_pretty",
    ((BIGINT,), VARCHAR),
    examples={"format_bytes(1600)": "1.5 KiB"},
)
def binary_size(count: int) -> str:
    """A number of bytes, in powers of 1,024."""
    return _size(count, 1024, ("KiB", "MiB", "GiB", "TiB", "PiB"))


@per_row(
    "formatreadabledecimalsize", ((BIGINT,), VARCHAR), examples={"formatReadableDecimalSize(1600)": "1.6 kB"}
)
def decimal_size(count: int) -> str:
    """A number of bytes, in powers of 1,000."""
    return _size(count, 1000, ("kB", "MB", "GB", "TB", "PB"))


def _size(count: int, factor: int, units: tuple[str, ...]) -> str:
    sign, size = "-" * (count < 0), abs(count)
    for power in range(len(units), 0, -1):
        whole, rest = divmod(size // factor ** (power - 1), factor)
        if whole:
            return f"{sign}{whole}.{rest * 10 // factor} {units[power - 1]}"
    return f"{count} byte{'s' * (size != 1)}"


@per_row(
    "parse_formatted_bytes",
    ((VARCHAR,), UBIGINT),
    examples={"parse_formatted_bytes('1.5 KiB')": 1536},
    can_fail=True,
)
def parsed_size(text: str) -> Decimal:
    """The number of bytes that a number and a unit spell."""
    match = _SIZE.fullmatch(text.lower())
    count = float(match[1]) * _UNITS[match[2]] if match and match[2] in _UNITS else math.inf
    if count >= 1 << 64:
        raise DataError(f"{text!r} is not a size, such as '2 MB' or '1.5 GiB', below 2 ** 64 bytes")
    return Decimal(int(count))  # Arrow takes no Python int above 63 bits unasked.
