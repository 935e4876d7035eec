"""PostgreSQL's types, and how their values get to Pelton's and back."""

import datetime as dt
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pelton.io.databases.columns import Comparable, Transfer, unchanged
from pelton.kernels.arrow.types import arrow_type
from pelton.planner import types
from pelton.planner.errors import NotImplementedException
from pelton.planner.logical.tables import Field
from pelton.planner.logical.values import python_value
from pelton.planner.types import MAX_DECIMAL_PRECISION, Family, Raw, SqlType
from pelton.planner.types.enums import enum_of
from pelton.planner.types.nested_types import element_of, list_of

# PostgreSQL counts from 2000, and Arrow from 1970.
_EPOCH_DAYS = (dt.date(2000, 1, 1) - dt.date(1970, 1, 1)).days
_DAY_MICROSECONDS = 86_400 * 10**6
_MODIFIER_HEADER = 4
_LEAST_GUESSED_SCALE = 9

# The types that the driver moves as they are, in both directions.
NATIVE = {
    types.BOOLEAN: "bool",
    types.SMALLINT: "int2",
    types.INTEGER: "int4",
    types.BIGINT: "int8",
    types.FLOAT: "float4",
    types.DOUBLE: "float8",
    types.BLOB: "bytea",
    types.VARCHAR: "text",
}
_MOMENTS = {types.DATE: "date", types.TIMESTAMP: "timestamp", types.TIMESTAMPTZ: "timestamptz"}
_OTHERS = {types.TIME: "time", types.INTERVAL: "interval", types.UUID: "uuid", types.JSON: "json"}
_NAMES = NATIVE | _MOMENTS | _OTHERS
_TYPES = {name: type for type, name in _NAMES.items()} | {"jsonb": types.JSON, "varchar": types.VARCHAR}
_READ_AS_TEXT = ("char", "cidr", "citext", "inet", "macaddr", "macaddr8", "name", "xml")
_DECLARED = _NAMES | {
    **dict.fromkeys([types.TINYINT, types.UTINYINT], "int2"),
    **dict.fromkeys([types.USMALLINT, types.NULL], "int4"),
    types.UINTEGER: "int8",
    types.UBIGINT: "numeric(20,0)",
    **dict.fromkeys([types.HUGEINT, types.UHUGEINT], f"numeric({MAX_DECIMAL_PRECISION},0)"),
    **dict.fromkeys(types.TIMESTAMPS, "timestamp"),
    **{fine: _NAMES[coarse] for fine, coarse in types.IN_MICROSECONDS.items()},
    types.TIMETZ: "timetz",
    types.BIT: "varbit",
}


class StoredType(NamedTuple):
    """A column's type once its domains are resolved. For an array, all but `is_array` is of its elements."""

    name: str
    modifier: int
    is_array: bool
    members: Sequence[str]
    # Whether its collation takes only the same bytes for equal.
    is_deterministic: bool

    @property
    def decimal(self) -> SqlType | None:
        """The type of a `numeric` whose declaration fits one of Pelton's."""
        if self.name != "numeric" or self.modifier < _MODIFIER_HEADER:
            return None
        precision, low = divmod(self.modifier - _MODIFIER_HEADER, 1 << 16)
        scale = (low ^ 1024) - 1024  # It has 11 bits and a sign.
        precision, scale = max(precision - min(scale, 0), scale), max(scale, 0)
        return types.decimal(precision, scale) if precision <= MAX_DECIMAL_PRECISION else None


def guessed_decimal(whole_digits: int, scale: int) -> SqlType:
    """Choose a type for any other `numeric`, by the most digits seen before and after the point.

    >>> guessed_decimal(3, 2), guessed_decimal(3, 16), guessed_decimal(35, 2)
    (DECIMAL(38,9), DECIMAL(38,20), DECIMAL(38,3))
    """
    # A quotient has from 16 to 20 decimals, depending on its size.
    spare = _LEAST_GUESSED_SCALE if scale <= _LEAST_GUESSED_SCALE else scale + 4
    return types.decimal(MAX_DECIMAL_PRECISION, max(min(spare, MAX_DECIMAL_PRECISION - whole_digits), 0))


def transfer_of(stored: StoredType, decimal: SqlType | None, *, is_utf8: bool) -> Transfer | None:
    """Say how to read a column, or return None if there is no way. A `numeric` is read as `decimal`."""
    if (scalar := _scalar(stored, decimal)) is None:
        return None
    type, cast, convert = scalar
    if stored.is_array:
        # The driver would flatten an array of several dimensions.
        selected = f"{{0}}::{cast or stored.name}[]"
        return Transfer(list_of(type), selected, partial(_lists, convert), "array_ndims({0}) > 1")
    transfer = Transfer(type, f"{{0}}::{cast}" if cast else "{0}", convert)
    if type.family is Family.ENUM and is_utf8:
        return transfer._replace(comparable=Comparable.FOR_EQUALITY, equated=transfer.selected)
    if stored.name in ("text", "varchar", "bpchar") and is_utf8:
        # Naming a collation keeps an ordinary index from being used, so equality does without if it can.
        bytewise = f'{transfer.selected} COLLATE "C"'
        equated = transfer.selected if stored.is_deterministic else bytewise
        return transfer._replace(comparable=Comparable.ALWAYS, equated=equated, ordered=bytewise)
    is_alike = type in (*NATIVE, *_MOMENTS, types.UUID) and type is not types.VARCHAR and stored.name != "oid"
    return transfer._replace(comparable=Comparable.ALWAYS) if is_alike or type is stored.decimal else transfer


def _scalar(
    stored: StoredType, decimal: SqlType | None
) -> tuple[SqlType, str, Callable[[pa.Array], pa.Array]] | None:
    """Return a value's type, what the server must cast it to if anything, and the conversion after that."""
    if stored.members:
        return enum_of(stored.members), "text", unchanged
    if decimal:
        return decimal, "text", partial(pc.cast, target_type=arrow_type(decimal))
    if stored.name == "oid":
        return types.BIGINT, "int8", unchanged
    # The cast takes the padding off a char(n), which PostgreSQL too ignores when it compares.
    if stored.name in (*_READ_AS_TEXT, "bpchar"):
        return types.VARCHAR, "text", unchanged
    if (type := _TYPES.get(stored.name)) is None:
        return None
    if type in _MOMENTS:
        return type, "", _with_infinities
    return type, "text" if type in (types.UUID, types.JSON) else "", unchanged


def _lists(convert: Callable[[pa.Array], pa.Array], lists: pa.Array) -> pa.Array:
    return pa.ListArray.from_arrays(lists.offsets, convert(lists.values), mask=lists.is_null())


def _with_infinities(moments: pa.Array) -> pa.Array:
    """Restore the infinities, which the driver has moved to Arrow's epoch as if they were times."""
    is_date = moments.type == pa.date32()
    ticks = moments.view(pa.int32() if is_date else pa.int64())
    limits = np.iinfo(np.int32 if is_date else np.int64)
    # The greatest value has wrapped around, and so lies just below the least.
    past = limits.min + _EPOCH_DAYS * (1 if is_date else _DAY_MICROSECONDS)
    least, greatest = (each.as_py() for each in pc.min_max(ticks).values())
    if least is None or past < least <= greatest < limits.max:
        return moments
    if least < past - 1 or greatest == limits.max:
        raise pa.ArrowInvalid("it holds a time after the last that Pelton has")
    for moved, infinity in ((past - 1, limits.max), (past, -limits.max)):
        ticks = pc.if_else(
            pc.equal(ticks, pa.scalar(moved, ticks.type)), pa.scalar(infinity, ticks.type), ticks
        )
    return ticks.view(moments.type)


def constant(value: Raw, type: SqlType) -> tuple[str, str] | None:
    """Return a value as a text that PostgreSQL reads exactly, and the type to read it as."""
    if type.family is Family.ENUM:
        assert isinstance(value, int)
        return type.members[value], "text"
    if isinstance(value, bytes):
        return f"\\x{value.hex()}", "bytea"
    if isinstance(value, str):
        return None if "\0" in value else (value, "text")
    if type in _MOMENTS:
        assert isinstance(value, int)
        unit = dt.timedelta(days=1) if type is types.DATE else dt.timedelta(microseconds=1)
        try:
            return (dt.datetime(1970, 1, 1, tzinfo=dt.UTC) + value * unit).isoformat(), _MOMENTS[type]
        except OverflowError:
            return None
    name = {Family.DECIMAL: "numeric", Family.FLOAT: "float8"}.get(type.family) or _NAMES[type]
    return str(python_value(value, type)), name


def declaration(field: Field) -> str:
    type = element_of(field.type) if field.type.is_list else field.type
    if type.is_nested:
        raise NotImplementedException(
            f'PostgreSQL has no type for the {field.type} of column "{field.name}". Write it with to_json()'
        )
    is_decimal = type.family is Family.DECIMAL
    name = f"numeric({type.precision},{type.scale})" if is_decimal else _DECLARED.get(type, "text")
    return name + "[]" * field.type.is_list


def sent_type(type: SqlType, declared: str) -> SqlType:
    """What the driver doesn't move exactly goes as text, which the server parses."""
    if type.is_list:
        return list_of(sent_type(element_of(type), declared.removesuffix("[]")))
    return type if NATIVE.get(type) == declared else types.VARCHAR
