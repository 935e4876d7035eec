"""SQL types, and how each is stored.

A value's *raw* form is what a column holds and what a `Literal` carries:

| Type | Raw form |
|---|---|
| BOOLEAN, integers, floats, VARCHAR, BLOB | the Python value |
| DECIMAL(p, s) | the value times 10**s, as an integer |
| DATE | days since 1970-01-01 |
| TIMESTAMP, TIMESTAMP_S, _MS, _NS | ticks since 1970-01-01, `ticks_per_second` to a second |
| TIMESTAMPTZ, TIMESTAMPTZ_NS | ticks since 1970-01-01 in UTC |
| TIME, TIME_NS | ticks since midnight, up to and including 24:00:00 |
| TIMETZ | one integer that orders as the times do: see `pack_timetz` |
| UUID | its 128 bits, less `UUID_BIAS`, so that signed order is the order of its text |
| UHUGEINT | the value less `UUID_BIAS`, likewise |
| BIT | bytes: an ASCII 0 or 1 for each bit |
| INTERVAL | one 128-bit integer: see `pack_interval` |
| ENUM | the place of its text among `members`, from 0 |
| JSON | its text |
| LIST, ARRAY, STRUCT, MAP | bytes: see `pelton.planner.types.items` |
| UNION | that of a struct of its tag and all its members, of which the others are NULL |
"""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cache

from pelton.planner.common.lazy import cached_property

Raw = bool | int | float | str | bytes | None

MAX_DECIMAL_PRECISION = 38
MAX_NARROW_DECIMAL_PRECISION = 18


class Family(Enum):
    NULL = auto()
    BOOLEAN = auto()
    INTEGER = auto()
    DECIMAL = auto()
    FLOAT = auto()
    TEXT = auto()
    BLOB = auto()
    DATE = auto()
    TIMESTAMP = auto()
    TIMESTAMPTZ = auto()
    TIME = auto()
    INTERVAL = auto()
    UUID = auto()
    ENUM = auto()
    JSON = auto()
    LIST = auto()
    ARRAY = auto()
    STRUCT = auto()
    MAP = auto()
    UHUGEINT = auto()
    TIMETZ = auto()
    BIT = auto()
    UNSUPPORTED = auto()


@dataclass(frozen=True, eq=False, repr=False)
class SqlType:
    """A type. There is one instance of each, so compare with `is` or `==` alike.

    `storage` names the pointer class that kernels read a column through, `width` is its bytes per
    value, and `bounds` holds the least and greatest raw value of an integer or a decimal.

    A nested type (`nested_types`) has `children`: its element, its fields, or its key and
    value. A struct has `labels` for them, unless it is a TUPLE. An array has a `size`.
    A UNION is of the family of structs, and has `members`, as an ENUM does.
    """

    name: str
    family: Family
    storage: str
    width: int
    bounds: tuple[int, int] | None = None
    precision: int = 0
    scale: int = 0
    ticks_per_second: int = 0
    children: tuple["SqlType", ...] = ()
    labels: tuple[str, ...] | None = None
    size: int = 0
    members: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> str | tuple[object, tuple[object, ...]]:
        if self.family is Family.DECIMAL:
            return decimal, (self.precision, self.scale)
        if self.family is Family.UNSUPPORTED:
            return unsupported, (self.name,)
        return "TIMESTAMPTZ" if self is TIMESTAMPTZ else "TIMETZ" if self is TIMETZ else self.name

    @cached_property
    def is_numeric(self) -> bool:
        return self.family in (Family.INTEGER, Family.UHUGEINT, Family.DECIMAL, Family.FLOAT)

    @cached_property
    def is_text(self) -> bool:
        """Whether values are stored as views of bytes, as VARCHAR, BLOB and nested values are."""
        return self.storage == "Texts"

    @cached_property
    def is_unicode(self) -> bool:
        """Whether raw values are `str`."""
        return self.family in (Family.TEXT, Family.JSON)

    @cached_property
    def is_list(self) -> bool:
        return self.family in (Family.LIST, Family.ARRAY)

    @cached_property
    def is_nested(self) -> bool:
        return self.family in (Family.LIST, Family.ARRAY, Family.STRUCT, Family.MAP)

    @cached_property
    def is_union(self) -> bool:
        return self.family is Family.STRUCT and bool(self.members)

    @cached_property
    def is_struct(self) -> bool:
        """Whether SQL takes it for a struct, and not only the code that stores it."""
        return self.family is Family.STRUCT and not self.members

    @cached_property
    def has_export_form(self) -> bool:
        """Whether users get it in another Arrow type than the one in which Pelton holds it."""
        is_own = self.is_union or self.family in (Family.UHUGEINT, Family.TIMETZ, Family.BIT)
        return is_own or any(child.has_export_form for child in self.children)

    def holds(self, *families: Family) -> bool:
        """Whether it is of one of `families`, or has such values at any depth."""
        return self.family in families or any(child.holds(*families) for child in self.children)


def _integer(name: str, bits: int, *, signed: bool) -> SqlType:
    bounds = (-(1 << bits - 1), (1 << bits - 1) - 1) if signed else (0, (1 << bits) - 1)
    storage = f"{'I' if signed else 'U'}{bits}"
    digits = min(len(str(bounds[1])), MAX_DECIMAL_PRECISION)
    return SqlType(name, Family.INTEGER, storage, bits // 8, bounds, precision=digits)


def _timestamp(name: str, ticks_per_second: int) -> SqlType:
    return SqlType(name, Family.TIMESTAMP, "I64", 8, ticks_per_second=ticks_per_second)


@cache
def decimal(precision: int, scale: int, /) -> SqlType:
    """DECIMAL(precision, scale)."""
    width = 8 if precision <= MAX_NARROW_DECIMAL_PRECISION else 16
    largest = 10**precision - 1
    name = f"DECIMAL({precision},{scale})"
    return SqlType(name, Family.DECIMAL, f"I{width * 8}", width, (-largest, largest), precision, scale)


@cache
def unsupported(name: str, /) -> SqlType:
    """The type of a source's column that Pelton can't read. Only using that column is an error."""
    return SqlType(name, Family.UNSUPPORTED, "", 0)


NULL = SqlType("NULL", Family.NULL, "Bools", 1)
BOOLEAN = SqlType("BOOLEAN", Family.BOOLEAN, "Bools", 1)
TINYINT = _integer("TINYINT", 8, signed=True)
SMALLINT = _integer("SMALLINT", 16, signed=True)
INTEGER = _integer("INTEGER", 32, signed=True)
BIGINT = _integer("BIGINT", 64, signed=True)
HUGEINT = _integer("HUGEINT", 128, signed=True)
UTINYINT = _integer("UTINYINT", 8, signed=False)
USMALLINT = _integer("USMALLINT", 16, signed=False)
UINTEGER = _integer("UINTEGER", 32, signed=False)
UBIGINT = _integer("UBIGINT", 64, signed=False)
FLOAT = SqlType("FLOAT", Family.FLOAT, "F32", 4)
DOUBLE = SqlType("DOUBLE", Family.FLOAT, "F64", 8)
VARCHAR = SqlType("VARCHAR", Family.TEXT, "Texts", 16)
BLOB = SqlType("BLOB", Family.BLOB, "Texts", 16)
DATE = SqlType("DATE", Family.DATE, "I32", 4)
TIMESTAMP = _timestamp("TIMESTAMP", 10**6)
TIMESTAMP_S = _timestamp("TIMESTAMP_S", 1)
TIMESTAMP_MS = _timestamp("TIMESTAMP_MS", 10**3)
TIMESTAMP_NS = _timestamp("TIMESTAMP_NS", 10**9)
TIMESTAMPTZ = SqlType("TIMESTAMP WITH TIME ZONE", Family.TIMESTAMPTZ, "I64", 8, ticks_per_second=10**6)
TIMESTAMPTZ_NS = SqlType("TIMESTAMPTZ_NS", Family.TIMESTAMPTZ, "I64", 8, ticks_per_second=10**9)
TIME = SqlType("TIME", Family.TIME, "I64", 8, ticks_per_second=10**6)
TIME_NS = SqlType("TIME_NS", Family.TIME, "I64", 8, ticks_per_second=10**9)
INTERVAL = SqlType("INTERVAL", Family.INTERVAL, "I128", 16)
UUID = SqlType("UUID", Family.UUID, "I128", 16)
JSON = SqlType("JSON", Family.JSON, "Texts", 16)
UHUGEINT = SqlType("UHUGEINT", Family.UHUGEINT, "I128", 16, precision=MAX_DECIMAL_PRECISION)
TIMETZ = SqlType("TIME WITH TIME ZONE", Family.TIMETZ, "I64", 8)
BIT = SqlType("BIT", Family.BIT, "Texts", 16)

INTEGERS = (TINYINT, SMALLINT, INTEGER, BIGINT, HUGEINT, UTINYINT, USMALLINT, UINTEGER, UBIGINT)
FLOATS = (FLOAT, DOUBLE)
TIMESTAMPS = (TIMESTAMP, TIMESTAMP_S, TIMESTAMP_MS, TIMESTAMP_NS)
# Each type that counts nanoseconds, with the one of its family that counts microseconds.
IN_MICROSECONDS = {TIMESTAMP_NS: TIMESTAMP, TIMESTAMPTZ_NS: TIMESTAMPTZ, TIME_NS: TIME}
IN_NANOSECONDS = {coarse: fine for fine, coarse in IN_MICROSECONDS.items()}

BIGINT_MAX = (1 << 63) - 1
UUID_BIAS = 1 << 127
MAX_OFFSET_SECONDS, OFFSET_BITS = 16 * 3600 - 1, 24

# The first byte of each item in a nested value, as `pelton.planner.types.items` describes.
END_TAG, TEXT_TAG, NESTED_TAG, FLOAT_TAG, INTERVAL_TAG = range(5)
ZERO_TAG = 0x40
NULL_TAG = 0xFF

# Wherever an interval's months must be given a length.
DAYS_PER_MONTH = 30


def pack_interval(months: int, days: int, microseconds: int) -> int:
    """Months in the low 32 bits, days in the next 32, and microseconds in the high 64."""
    return microseconds << 64 | (days & 0xFFFFFFFF) << 32 | months & 0xFFFFFFFF


def unpack_interval(raw: int) -> tuple[int, int, int]:
    """The months, days and microseconds of a raw interval.

    >>> unpack_interval(pack_interval(-1, 2, -3))
    (-1, 2, -3)
    """
    months, days = (((raw >> shift) + (1 << 31) & 0xFFFFFFFF) - (1 << 31) for shift in (0, 32))
    return months, days, raw >> 64


def pack_timetz(microseconds: int, offset_seconds: int) -> int:
    """The time in UTC above the offset, each shifted so as not to be negative. Larger offsets come first."""
    behind = MAX_OFFSET_SECONDS - offset_seconds
    return microseconds + behind * 10**6 << OFFSET_BITS | behind


def unpack_timetz(raw: int) -> tuple[int, int]:
    """The microseconds since midnight of a raw TIMETZ, and its offset in seconds.

    >>> unpack_timetz(pack_timetz(5, -3600))
    (5, -3600)
    """
    behind = raw & (1 << OFFSET_BITS) - 1
    return (raw >> OFFSET_BITS) - behind * 10**6, MAX_OFFSET_SECONDS - behind


def cast_keeps_null(source: SqlType, target: SqlType) -> bool:
    """Whether a cast gives NULL for NULL. As in DuckDB, a NULL that has a type becomes a union's member."""
    return not target.is_union or source.is_union or source in (NULL, JSON)


def cast_can_fail(source: SqlType, target: SqlType) -> bool:
    """Whether some value of `source` has no counterpart in `target`."""
    if source is target or source is NULL or target is VARCHAR:
        return False
    if source.family is target.family is Family.LIST:
        return cast_can_fail(*source.children, *target.children)
    if target is UHUGEINT and source.family is Family.INTEGER:
        return source.storage[0] != "U"
    if source is BOOLEAN:
        return target.family not in (Family.INTEGER, Family.FLOAT)
    if source.is_numeric and target in (DOUBLE, BOOLEAN):
        return False
    if source.bounds and target is FLOAT:
        return False
    if source.bounds and target.bounds and target.scale >= source.scale:
        factor: int = 10 ** (target.scale - source.scale)
        return source.bounds[0] * factor < target.bounds[0] or source.bounds[1] * factor > target.bounds[1]
    return True
