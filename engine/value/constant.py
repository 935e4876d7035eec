"""Values that are given a SQL type, for parameters and expressions."""

from collections.abc import Callable
from typing import Any

from pelton.api.types import DuckDBPyType, TypeBuilders
from pelton.kernels.library import library
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Literal
from pelton.planner.logical.values import TypedValue, literal
from pelton.planner.types import Family
from pelton.udf.python_types import sql_type_of


class Value(TypedValue):
    """A Python `object`, which is cast to `type` wherever SQL is given it."""

    __module__ = "pelton"

    def __init__(self, object: Any, type: Any) -> None:
        self.object, self.type = object, type

    def __repr__(self) -> str:
        return str(self.object)

    def _literal(self) -> Literal:
        type, plain = sql_type_of(self.type), self.object
        if type.family is Family.MAP and isinstance(plain, dict) and plain.keys() != {"key", "value"}:
            plain = {"key": list(plain), "value": list(plain.values())}
        return library().evaluate(cast(literal(plain), type))


class NullValue(Value):
    __module__ = "pelton"

    def __init__(self) -> None:
        super().__init__(None, DuckDBPyType("NULL"))


def _subclass(name: str, type_of: Callable[..., DuckDBPyType]) -> type[Value]:
    """Make the class of values whose type `type_of` builds from any further arguments."""

    def __init__(self: Value, object: Any, *arguments: Any, **keywords: Any) -> None:
        Value.__init__(self, object, type_of(*arguments, **keywords))

    return type(name, (Value,), {"__init__": __init__, "__module__": "pelton"})


def _always(name: str) -> Callable[[], DuckDBPyType]:
    return lambda: DuckDBPyType(name)


_BUILD = TypeBuilders()
_PLAIN = """
    Binary:TINYINT Bit:BIT Blob:BLOB Boolean:BOOLEAN Date:DATE Double:DOUBLE Float:FLOAT HugeInteger:HUGEINT
    Integer:INTEGER Interval:INTERVAL Long:BIGINT Short:SMALLINT String:VARCHAR Time:TIME TimeTimeZone:TIMETZ
    Timestamp:TIMESTAMP TimestampMillisecond:TIMESTAMP_MS TimestampNanosecond:TIMESTAMP_NS
    TimestampSecond:TIMESTAMP_S TimestampTimeZone:TIMESTAMPTZ UUID:UUID UnsignedBinary:UTINYINT
    UnsignedHugeInteger:UHUGEINT UnsignedInteger:UINTEGER UnsignedLong:UBIGINT UnsignedShort:USMALLINT
"""
_TYPES: dict[str, Callable[..., DuckDBPyType]] = {
    **{f"{name}Value": _always(type) for name, type in (pair.split(":") for pair in _PLAIN.split())},
    "DecimalValue": _BUILD.decimal_type,
    "ListValue": lambda child_type: _BUILD.list_type(child_type),
    "MapValue": lambda key_type, value_type: _BUILD.map_type(key_type, value_type),
    "StructValue": lambda children: _BUILD.struct_type(children),
    "UnionType": _BUILD.union_type,
}
globals().update({name: _subclass(name, type_of) for name, type_of in _TYPES.items()})
__all__ = ["NullValue", "Value", *_TYPES]
