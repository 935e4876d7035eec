"""SQLite's declared types, and the forms in which it stores Pelton's.

SQLite lets any column hold any value, and its driver would turn a mixed column into doubles or text. So each
`Transfer` selects one storage class only, and calls the other values misfits.
"""

import re
from collections.abc import Sequence
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from pelton.io.databases.columns import Comparable, Transfer
from pelton.kernels.arrow.types import arrow_type
from pelton.planner import types
from pelton.planner.errors import NotImplementedException
from pelton.planner.logical.tables import Field
from pelton.planner.types import Family, SqlType

_ZONE = r"(Z|[+-]\d\d(:?\d\d)?)"
# SQLite makes a double of a number with a fraction, and a double keeps this many digits.
_EXACT_DIGITS = 15


def _only(*classes: str) -> str:
    return f"typeof({{0}}) NOT IN ({', '.join(map(repr, [*classes, 'null']))})"


def _checked_text(texts: pa.Array) -> pa.Array:
    texts.validate(full=True)
    return texts


def _timestamps(unit: str, texts: pa.Array) -> pa.Array:
    """Parse ISO 8601. As SQLite's own functions do, it converts a time with an offset to UTC."""
    try:
        return texts.cast(pa.timestamp(unit))
    except pa.ArrowInvalid:
        texts = _checked_text(texts)
    for pattern, replacement in (
        (rf"(\.\d+?)0+({_ZONE}?)$", r"\1\2"),
        (r"^(\d{4}-\d\d-\d\d)$", r"\1 00:00"),
        (r"([ T][\d:.]+)$", r"\1Z"),
    ):
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts.cast(pa.timestamp(unit, "UTC")).view(pa.timestamp(unit))


def _moments(type: SqlType, texts: pa.Array) -> pa.Array:
    held = arrow_type(type)
    if type is types.DATE:
        return pc.replace_substring_regex(texts, r"[ T]00:00(:00(\.0+)?)?$", "").cast(held)
    if type is types.TIME:
        return pc.binary_join_element_wise("1970-01-01", texts, " ").cast(pa.timestamp("us")).cast(held)
    return _timestamps(held.unit, texts).view(held)


def _moment(type: SqlType) -> Transfer:
    return Transfer(type, "CAST({0} AS TEXT)", partial(_moments, type), _only("text"))


def _decimal(type: SqlType) -> Transfer:
    """Read each double as the short number that it stands for."""
    digits = f"printf('%.{_EXACT_DIGITS}g', {{0}})"
    is_rounded = f"round({{0}}, {type.scale}) <> {{0}} OR CAST({digits} AS REAL) <> {{0}}"
    bound = f"1e{type.precision - type.scale}"
    return Transfer(
        type,
        f"CASE typeof({{0}}) WHEN 'real' THEN {digits} ELSE CAST({{0}} AS TEXT) END",
        partial(pc.cast, target_type=arrow_type(type)),
        f"{_only('integer', 'real')} OR {{0}} >= {bound} OR {{0}} <= -{bound} "
        f"OR typeof({{0}}) = 'real' AND ({is_rounded})",
    )


_BIGINT = Transfer(types.BIGINT, "CAST({0} AS INTEGER)", misfit=_only("integer"))
_DOUBLE = Transfer(
    types.DOUBLE, "CAST({0} AS REAL)", misfit=f"{_only('integer', 'real')} OR CAST({{0}} AS REAL) <> +{{0}}"
)
# `quote` writes all the digits that tell a double from its neighbours.
TEXT = Transfer(
    types.VARCHAR,
    "CASE typeof({0}) WHEN 'real' THEN quote({0}) ELSE CAST({0} AS TEXT) END",
    _checked_text,
)
_TEXT_WITHOUT_BLOBS = TEXT._replace(misfit=_only("integer", "real", "text"))
_BLOB = Transfer(types.BLOB, f"CAST({TEXT.selected} AS BLOB)")
_BOOLEAN = Transfer(
    types.BOOLEAN,
    "lower({0}) IN ('1', 't', 'true')",
    partial(pc.cast, target_type=pa.bool_()),
    "lower({0}) NOT IN ('0', 'f', 'false', '1', 't', 'true')",
)
_NAMED = {
    **dict.fromkeys(["BOOL", "BOOLEAN"], _BOOLEAN),
    "DATE": _moment(types.DATE),
    "TIME": _moment(types.TIME),
    **dict.fromkeys(["DATETIME", "TIMESTAMP", "TIMESTAMP WITHOUT TIME ZONE"], _moment(types.TIMESTAMP)),
    **dict.fromkeys(["TIMESTAMPTZ", "TIMESTAMP WITH TIME ZONE"], _moment(types.TIMESTAMPTZ)),
    **{type.name: _moment(type) for type in (types.TIMESTAMP_NS, types.TIMESTAMPTZ_NS)},
}
# What a column is read as if its declaration says nothing, and it has no values either.
WITHOUT_VALUES = _TEXT_WITHOUT_BLOBS
_ANY = (_BIGINT, _DOUBLE, _TEXT_WITHOUT_BLOBS, _BLOB)


def candidates(declared: str, *, is_utf8: bool = True) -> Sequence[Transfer]:
    """List the ways to read a column, of which the first that fits its values is taken.

    A name that isn't known goes by SQLite's rules of affinity, in their order.

    >>> [[each.type for each in candidates(name)] for name in ("int8", "NVARCHAR(9)", "DECIMAL(5, 2)")]
    [[BIGINT], [VARCHAR], [DECIMAL(5,2), DOUBLE]]
    """
    name, _, sizes = (part.strip() for part in declared.upper().partition("("))
    if name in _NAMED:
        return [_NAMED[name]]
    if "INT" in name:
        return [_BIGINT._replace(comparable=Comparable.ALWAYS)]
    if re.search("CHAR|CLOB|TEXT", name):
        # The order of UTF-16's bytes isn't that of the characters.
        comparable = Comparable.ALWAYS if is_utf8 else Comparable.FOR_EQUALITY
        bytewise = "{0} COLLATE BINARY"
        text = TEXT._replace(misfit=_only("text"), comparable=comparable, equated=bytewise, ordered=bytewise)
        return [text]
    if "BLOB" in name:
        return [_BLOB]
    if re.search("REAL|FLOA|DOUB", name):
        return [_DOUBLE._replace(comparable=Comparable.ALWAYS)]
    if name not in ("DECIMAL", "NUMERIC"):
        return _ANY
    if size := re.fullmatch(r"(\d+)\s*(?:,\s*(\d+)\s*)?\)", sizes):
        precision, scale = int(size[1]), int(size[2] or 0)
        if max(scale, 1) <= precision <= types.MAX_DECIMAL_PRECISION:
            return [_decimal(types.decimal(precision, scale)), _DOUBLE]
    return [_DOUBLE, _BIGINT]


def first_value(transfer: Transfer) -> str:
    """Write a constant of the storage class that a transfer selects."""
    return {types.BIGINT: "0", types.BOOLEAN: "0", types.DOUBLE: "0.0", types.BLOB: "x''"}.get(
        transfer.type, "''"
    )


def declaration(field: Field) -> str:
    type = field.type
    if type.is_nested:
        raise NotImplementedException(
            f'SQLite has no type for the {type} of column "{field.name}". Write it with to_json()'
        )
    if type.family is Family.TIMESTAMP and type is not types.TIMESTAMP_NS:
        return "TIMESTAMP"
    if type.name in _NAMED or type.family in (Family.DECIMAL, Family.BLOB):
        return type.name
    # A key that is declared INTEGER would take NULL for the next free number.
    return {types.BIGINT: "BIGINT", types.DOUBLE: "DOUBLE"}.get(sent_type(type), "TEXT")


def sent_type(type: SqlType) -> SqlType:
    if type.family in (Family.BOOLEAN, Family.INTEGER, Family.UHUGEINT, Family.NULL):
        return types.BIGINT
    return {Family.FLOAT: types.DOUBLE, Family.BLOB: types.BLOB}.get(type.family, types.VARCHAR)


def storable(values: pa.Array, type: SqlType) -> pa.Array:
    """Put values that were cast from a `type` in their stored form. Raise ArrowInvalid if one has none."""
    if type.family is Family.FLOAT and pc.any(pc.is_nan(values)).as_py():
        raise pa.ArrowInvalid("it would make NULL of NaN")
    if type.family is Family.DECIMAL:
        return _storable_decimals(values)
    if type.family is Family.TIMESTAMPTZ:
        # SQLite's functions read an offset only if it has minutes.
        values = pc.replace_substring_regex(values, r"([+-]\d\d)$", r"\1:00")
    if type.family in (Family.DATE, Family.TIMESTAMP, Family.TIMESTAMPTZ) or type is types.TIME:
        _moments(types.TIMESTAMP if type in (types.TIMESTAMP_S, types.TIMESTAMP_MS) else type, values)
    return values


def _storable_decimals(texts: pa.Array) -> pa.Array:
    # Without a fraction, a number that fits in 64 bits is stored as an integer.
    texts = pc.replace_substring_regex(texts, r"\.0*$|(\.\d*[1-9])0*$", r"\1")
    digits = pc.utf8_trim(pc.replace_substring_regex(texts, r"[-.]", ""), "0")
    is_long = pc.greater(pc.utf8_length(digits), _EXACT_DIGITS)
    is_integer = pc.match_substring_regex(texts, r"^-?\d{1,18}$")
    if len(rounded := texts.filter(pc.and_not(is_long, is_integer))):
        raise pa.ArrowInvalid(f"it would round {rounded[0]}. Cast the column to VARCHAR or to DOUBLE")
    return texts
