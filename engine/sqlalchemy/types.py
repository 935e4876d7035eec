"""The column types that SQLAlchemy lacks. Those that `duckdb_engine.datatypes` has too have its names."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from sqlalchemy import types
from sqlalchemy.engine import Dialect
from sqlalchemy.sql.type_api import to_instance
from sqlalchemy.sql.visitors import Visitable

TypeOrClass: TypeAlias = types.TypeEngine[Any] | type[types.TypeEngine[Any]]
Processor = Callable[[Any], Any]


class Named(Visitable):
    """A type that has no parameters, and is written as its `sql_name`."""

    __visit_name__ = "named"
    sql_name: str


class TinyInteger(Named, types.SmallInteger):
    sql_name = "TINYINT"


class HugeInteger(Named, types.BigInteger):
    sql_name = "HUGEINT"


class UTinyInteger(Named, types.SmallInteger):
    sql_name = "UTINYINT"


class USmallInteger(Named, types.Integer):
    sql_name = "USMALLINT"


class UInteger(Named, types.BigInteger):
    sql_name = "UINTEGER"


class UBigInteger(Named, types.BigInteger):
    sql_name = "UBIGINT"


class UHugeInteger(Named, types.BigInteger):
    sql_name = "UHUGEINT"


UInt8, UInt16, UInt32, UInt64 = UTinyInteger, USmallInteger, UInteger, UBigInteger


class TimestampS(Named, types.DateTime):
    sql_name = "TIMESTAMP_S"


class TimestampMs(Named, types.DateTime):
    sql_name = "TIMESTAMP_MS"


class TimestampNs(Named, types.DateTime):
    sql_name = "TIMESTAMP_NS"


class TimestampTzNs(Named, types.DateTime):
    sql_name = "TIMESTAMPTZ_NS"

    def __init__(self) -> None:
        super().__init__(timezone=True)


class TimeNs(Named, types.Time):
    sql_name = "TIME_NS"


class Bit(Named, types.String):
    sql_name = "BIT"


class Array(types.ARRAY[Any]):
    """A list of `item_type`, or with a `size` an array of just so many. Its items may be lists too."""

    def __init__(
        self,
        item_type: TypeOrClass,
        size: int | None = None,
        *,
        as_tuple: bool = False,
        dimensions: int | None = None,
        zero_indexes: bool = False,
    ) -> None:
        super().__init__(types.NullType, as_tuple, dimensions, zero_indexes)
        # The base class refuses an item that is a list, but only so can each level have a size.
        self.item_type, self.size = to_instance(item_type), size

    def bind_processor(self, dialect: Dialect) -> Processor:
        return self._of_items(_binder(self.item_type, dialect), list)

    def result_processor(self, dialect: Dialect, coltype: object) -> Processor:
        return self._of_items(_reader(self.item_type, dialect), tuple if self.as_tuple else list)

    def literal_processor(self, dialect: Dialect) -> Processor | None:
        if (write := self.item_type.dialect_impl(dialect).literal_processor(dialect)) is None:
            return None

        takes_lists = isinstance(self.item_type, types.ARRAY | types.JSON)

        def listed(items: Any, depth: int) -> str:
            if items is None:
                return "NULL"
            if depth > 0 or (isinstance(items, list | tuple) and not takes_lists):
                return f"[{', '.join(listed(item, depth - 1) for item in items)}]"
            return write(items)

        return lambda items: listed(items, self.dimensions or 1)

    def _of_items(self, convert: Processor, collect: Processor) -> Processor:
        def converted(items: Any, depth: int) -> Any:
            if not depth:
                return convert(items)
            return None if items is None else collect(converted(item, depth - 1) for item in items)

        return lambda items: converted(items, self.dimensions or 1)


class _Fields(types.TypeEngine[Any]):
    def __init__(self, fields: Mapping[str, TypeOrClass]) -> None:
        self.fields = {name: to_instance(type) for name, type in fields.items()}

    @property
    def _static_cache_key(self) -> tuple[Any, ...]:
        """A key is made of the constructor's arguments by default, and a dict can't be hashed."""
        return type(self), *((name, each._static_cache_key) for name, each in self.fields.items())


class Struct(_Fields):
    """Named fields, whose value is a dict."""

    __visit_name__ = "struct"
    hashable = False

    @property
    def python_type(self) -> type[Any]:
        return dict

    def bind_processor(self, dialect: Dialect) -> Processor:
        return self._of_fields(_binder, dialect)

    def result_processor(self, dialect: Dialect, coltype: object) -> Processor:
        return self._of_fields(_reader, dialect)

    def _of_fields(
        self, make: Callable[[types.TypeEngine[Any], Dialect], Processor], dialect: Dialect
    ) -> Processor:
        own = {name.lower(): make(type, dialect) for name, type in self.fields.items()}
        return lambda fields: (
            fields and {name: own.get(name.lower(), _unchanged)(value) for name, value in fields.items()}
        )


class Union(_Fields):
    """A value of any one of the fields."""

    __visit_name__ = "union"
    hashable = False


class Map(types.TypeEngine[Any]):
    """Keys and their values, as a dict."""

    __visit_name__ = "map"
    hashable = False

    def __init__(self, key_type: TypeOrClass, value_type: TypeOrClass) -> None:
        self.key_type, self.value_type = to_instance(key_type), to_instance(value_type)

    @property
    def python_type(self) -> type[Any]:
        return dict

    def bind_processor(self, dialect: Dialect) -> Processor:
        key, value = _binder(self.key_type, dialect), _binder(self.value_type, dialect)

        # A dict of texts would be a struct, whose names ignore case. Two lists are always a map.
        def bound(pairs: Any) -> Any:
            if pairs is None:
                return None
            keys, values = self._sides(pairs)
            return {"key": list(map(key, keys)), "value": list(map(value, values))}

        return bound

    def result_processor(self, dialect: Dialect, coltype: object) -> Processor:
        key, value = _reader(self.key_type, dialect), _reader(self.value_type, dialect)

        def read(pairs: Any) -> Any:
            if pairs is None:
                return None
            keys, values = (list(map(*each)) for each in zip((key, value), self._sides(pairs), strict=True))
            return dict(zip(keys, values, strict=True)) if self._is_dict else {"key": keys, "value": values}

        return read

    @property
    def _is_dict(self) -> bool:
        """Whether the keys can be a dict's. If not, the map is a list under "key" and one under "value"."""
        return not isinstance(self.key_type, types.ARRAY | Struct | Map)

    def _sides(self, pairs: Any) -> tuple[Any, Any]:
        return (pairs.keys(), pairs.values()) if self._is_dict else (pairs["key"], pairs["value"])


def _binder(type: types.TypeEngine[Any], dialect: Dialect) -> Processor:
    return type.dialect_impl(dialect).bind_processor(dialect) or _unchanged


def _reader(type: types.TypeEngine[Any], dialect: Dialect) -> Processor:
    return type.dialect_impl(dialect).result_processor(dialect, None) or _unchanged


def _unchanged(value: object) -> object:
    return value
