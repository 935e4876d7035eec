"""What a user's function returns, as raw values of its declared type.

A value of another kind is taken only if nothing is lost, as 2.0 for an int. But numbers are rounded to a
float's or a decimal's digits. A slot with a `Casting` goes further, as DuckDB does: whatever isn't of its
type is cast, by the kernels that a CAST would use.
"""

import datetime as dt
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pelton.kernels.udf.python import misfits
from pelton.kernels.udf.python.exact_values import exact_raw
from pelton.kernels.udf.python.misfits import MisfitError
from pelton.kernels.udf.python.nested_results import parts_of
from pelton.kernels.udf.translator.drivers import Casting, Slot
from pelton.kernels.vectors.raw import value_at, vector_of
from pelton.kernels.vectors.vector import MOST_BATCH_ROWS
from pelton.planner import types
from pelton.planner.errors import DataError, Error, NotSupportedError, ProgrammingError
from pelton.planner.logical.expressions import Literal
from pelton.planner.logical.values import literal, without_numpy
from pelton.planner.types import Family, Raw, SqlType
from pelton.planner.types.items import item

_CAST_ERRORS = (DataError, NotSupportedError, ProgrammingError)
_WALL_CLOCKS = (types.DATE, types.TIME, types.TIMESTAMP)


def raw_result(value: Any, slot: Slot, what: str) -> Raw:
    return raw_results([value], slot, what)[0]


def raw_results(values: Sequence[Any], slot: Slot, what: str) -> list[Raw]:
    """Convert many results at once, or raise for the first that doesn't fit."""
    try:
        raws = _raws(values, slot.type, slot.casting)
        # NaN and pandas' NA become NULL even where DuckDB refuses None.
        if not slot.allows_none and any(each is None for each in (values if slot.casting else raws)):
            raise misfits.unwanted_none(slot)
        return raws
    except MisfitError as misfit:
        if len(values) == 1:
            raise misfit.error(what, values[0], slot.type) from None
    middle = len(values) // 2
    return raw_results(values[:middle], slot, what) + raw_results(values[middle:], slot, what)


def _raws(values: Sequence[Any], type: SqlType, casting: Casting | None) -> list[Raw]:
    """Values that need the same cast get it together, even from within lists, since a kernel does it."""
    raws: list[Raw] = [None] * len(values)
    uncast: defaultdict[SqlType, list[tuple[int, Raw]]] = defaultdict(list)
    nested: dict[int, list[tuple[Any, SqlType]]] = {}
    for at, value in enumerate(map(without_numpy, values)):
        if _is_missing(value) or (casting and isinstance(value, float) and value != value):
            continue
        if type.is_nested and (parts := parts_of(value, type, casts=bool(casting))) is not None:
            nested[at] = parts
        elif not casting:
            raws[at] = exact_raw(value, type)
        elif (constant := _constant(value, type)).type is type:
            raws[at] = constant.value
        elif constant.value is not None:
            uncast[constant.type].append((at, constant.value))
    for source, own in uncast.items():
        assert casting
        for start in range(0, len(own), MOST_BATCH_ROWS):
            places, given = zip(*own[start : start + MOST_BATCH_ROWS], strict=True)
            try:
                vector = casting.cast(vector_of(given, source), type)
            except _CAST_ERRORS:
                raise misfits.not_cast(values[_culprit(own[start:], source, type, casting)], type) from None
            for row, at in enumerate(places):
                raws[at] = value_at(vector, row)
    if nested:
        for at, raw in zip(nested, _joined(list(nested.values()), casting), strict=True):
            raws[at] = raw
            if type.family is Family.MAP:
                misfits.check_keys(values[at], raw, type)
    return raws


def _culprit(own: Sequence[tuple[int, Raw]], source: SqlType, target: SqlType, casting: Casting) -> int:
    """Find the place of the first value that can't be cast, by halving."""
    own = own[:MOST_BATCH_ROWS]
    while half := len(own) // 2:
        try:
            casting.cast(vector_of([raw for _, raw in own[:half]], source), target)
            own = own[half:]
        except _CAST_ERRORS:
            own = own[:half]
    return own[0][0]


def _joined(wholes: Sequence[Sequence[tuple[Any, SqlType]]], casting: Casting | None) -> list[bytes]:
    """Make each nested value's raw form from its parts."""
    by_type = defaultdict(list)
    for parts in wholes:
        for part, type in parts:
            by_type[type].append(part)
    raws = {type: iter(_raws(parts, type, casting)) for type, parts in by_type.items()}
    return [b"".join(item(next(raws[type]), type) for _, type in parts) for parts in wholes]


def _is_missing(value: Any) -> bool:
    return value is None or type(value).__name__ in ("NAType", "NaTType")  # pandas has its own.


def _constant(value: Any, target: SqlType) -> Literal:
    """Give a value the SQL type from which DuckDB would cast it. The usual class needs no kernel."""
    if type(value) is misfits.class_of(target) and target is not types.JSON:
        with suppress(MisfitError):
            return Literal(exact_raw(value, target), target)
    if isinstance(value, dt.datetime) and target in _WALL_CLOCKS:
        value = value.replace(tzinfo=None)
    elif isinstance(value, dt.datetime) and target.family is Family.TIMESTAMPTZ and not value.tzinfo:
        raise misfits.wrong_zone(value, target)
    try:
        constant = literal(value)
    except NotSupportedError:
        raise misfits.no_sql_type(value, target) from None
    except Error:
        raise misfits.not_cast(value, target) from None
    if isinstance(value, int) and constant.type is types.DOUBLE and target is not types.DOUBLE:
        # It is too large for any integer type, and has lost digits.
        raise misfits.out_of_range(value, target)
    is_narrow = target is types.BIT and constant.type is types.INTEGER
    return Literal(constant.value, types.BIGINT) if is_narrow else constant
