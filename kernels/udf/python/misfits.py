"""Says why a function's result doesn't fit its type, and what to do about it."""

import datetime as dt
import uuid
from decimal import Decimal
from typing import Any

from pelton.kernels.udf.python.supervision import shown
from pelton.kernels.udf.translator.drivers import Slot
from pelton.kernels.udf.wording import class_name, with_article
from pelton.planner.errors import FunctionResultError, UnknownResultError
from pelton.planner.logical.values import printable
from pelton.planner.types import Family, SqlType, items

_CLASSES: dict[Family, type] = {
    Family.BOOLEAN: bool,
    Family.FLOAT: float,
    Family.DECIMAL: Decimal,
    Family.BLOB: bytes,
    Family.DATE: dt.date,
    Family.INTERVAL: dt.timedelta,
    Family.UUID: uuid.UUID,
    **dict.fromkeys((Family.INTEGER, Family.UHUGEINT), int),
    **dict.fromkeys((Family.TEXT, Family.JSON, Family.ENUM, Family.BIT), str),
    **dict.fromkeys((Family.TIMESTAMP, Family.TIMESTAMPTZ), dt.datetime),
    **dict.fromkeys((Family.TIME, Family.TIMETZ), dt.time),
    **dict.fromkeys((Family.STRUCT, Family.MAP), dict),
}


def class_of(declared: SqlType) -> type:
    """Return the class that a function usually gives for a type."""
    return list if declared.is_list else _CLASSES.get(declared.family, type(None))


class MisfitError(Exception):
    """A result, or a part of one, doesn't fit."""

    def __init__(
        self, value: Any, fault: str, remedy: str, kind: type[FunctionResultError] = FunctionResultError
    ) -> None:
        self._value, self._fault, self._remedy, self._kind = value, fault, remedy, kind

    def error(self, what: str, result: Any, declared: SqlType) -> FunctionResultError:
        is_part = declared.is_nested and self._value is not result
        within = f" for {declared}, and in it {shown(self._value)}" * is_part
        return self._kind(printable(f"{what} gave {shown(result)}{within}, {self._fault}. {self._remedy}"))


def _wanted(declared: SqlType) -> str:
    kinds = dict.fromkeys(map(class_of, declared.children[1:] if declared.is_union else [declared]))
    return " or ".join("bytes" if kind is bytes else with_article(kind) for kind in kinds)


def wrong_class(value: Any, declared: SqlType) -> MisfitError:
    fault = f"{with_article(type(value))}, where {declared} is declared"
    return MisfitError(value, fault, f"Convert it to {_wanted(declared)}, or declare another type")


def no_sql_type(value: Any, declared: SqlType) -> MisfitError:
    fault = f"{with_article(type(value))}, which has no SQL type"
    return MisfitError(value, fault, f"Convert it to {_wanted(declared)}", UnknownResultError)


def not_cast(value: Any, declared: SqlType) -> MisfitError:
    if isinstance(value, str) and any("\ud800" <= each <= "\udfff" for each in value):
        return MisfitError(value, "which is not valid Unicode", "Encode it, and declare bytes")
    if isinstance(value, int | float | Decimal) and declared.is_numeric:
        return out_of_range(value, declared)
    remedy = f"Give {_wanted(declared)} that fits, or declare another type"
    return MisfitError(value, f"which can't be cast to {declared}", remedy)


def out_of_range(value: Any, declared: SqlType) -> MisfitError:
    return MisfitError(value, f"which is out of range for {declared}", "Declare a wider type")


def wrong_zone(value: Any, declared: SqlType) -> MisfitError:
    if getattr(value, "tzinfo", None):
        remedy = "Drop it with replace(tzinfo=None), or declare a type with a time zone"
        return MisfitError(value, f"whose time zone {declared} would lose", remedy)
    remedy = "Give it a tzinfo, or declare a type without a time zone"
    return MisfitError(value, f"which lacks the time zone that {declared} needs", remedy)


def wrong_length(value: Any, declared: SqlType, wanted: int) -> MisfitError:
    fault = f"whose length is {len(value)}, where {declared} is declared"
    return MisfitError(value, fault, f"Give exactly {wanted}, with None for any that is missing")


def wrong_keys(value: Any, declared: SqlType) -> MisfitError:
    remedy = f"Give the keys {', '.join(map(repr, declared.labels or ()))}"
    return MisfitError(value, f"whose keys aren't the fields of {declared}", remedy)


def unwanted_none(slot: Slot) -> MisfitError:
    annotation = f"annotate the result as `{class_name(class_of(slot.type))} | None`"
    remedy = "pass null_handling='special' to create_function" if slot.casting else annotation
    return MisfitError(None, f"where {slot.type} is declared", f"To allow NULL, {remedy}")


def check_keys(value: Any, raw: bytes, declared: SqlType) -> None:
    """Check a map once it is converted, since that may make two keys equal."""
    entries = items.parts_of(raw, declared)
    keys = [
        items.parts_of(entry, kind)[0][0] if isinstance(entry, bytes) else None for entry, kind in entries
    ]
    if None in keys or len(set(keys)) < len(keys):
        raise MisfitError(value, "in which a key is NULL or repeats", "Give each entry a key of its own")
