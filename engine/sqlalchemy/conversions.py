"""How the values of SQLAlchemy's own types go to Pelton and come back, where its defaults won't do."""

import datetime as dt
import decimal
from collections.abc import Sequence
from typing import Any

from sqlalchemy import types
from sqlalchemy.dialects import postgresql
from sqlalchemy.engine import Dialect

from pelton.sqlalchemy.names import text_literal
from pelton.sqlalchemy.types import Array, Processor


class _Number:
    asdecimal: bool
    _effective_decimal_return_scale: int

    def bind_processor(self, dialect: Dialect) -> None:
        return None

    def result_processor(self, dialect: Dialect, coltype: object) -> Processor:
        """Convert by the value, since an expression of decimals may be a DOUBLE, as a quotient is."""
        if not self.asdecimal:
            return lambda number: None if number is None else float(number)
        digits = self._effective_decimal_return_scale

        def exact(number: Any) -> Any:
            if isinstance(number, float):
                return decimal.Decimal(f"{number:.{digits}f}")
            return None if number is None else decimal.Decimal(number)

        return exact


class _Numeric(_Number, types.Numeric[Any]):
    pass


class _Float(_Number, types.Float[Any]):
    pass


class _Binary(types.LargeBinary):
    def literal_processor(self, dialect: Dialect) -> Processor:
        return lambda value: "'" + "".join(f"\\x{byte:02X}" for byte in value) + "'::BLOB"


class _Interval(postgresql.INTERVAL):
    @classmethod
    def adapt_emulated_to_native(cls, *emulated: Any, **kw: Any) -> "_Interval":
        return cls()

    def literal_processor(self, dialect: Dialect) -> Processor:
        def written(span: dt.timedelta) -> str:
            return f"INTERVAL '{span.days} days {span.seconds} seconds {span.microseconds} microseconds'"

        return written


class _JsonPath(types.JSON.JSONPathType):
    def bind_processor(self, dialect: Dialect) -> Processor:
        return _path

    def literal_processor(self, dialect: Dialect) -> Processor:
        return lambda steps: text_literal(_path(steps))


class _JsonKey(types.JSON.JSONIndexType):
    """One step is a path too, since a bare key that starts with `$` or `/` would be read as one."""

    def bind_processor(self, dialect: Dialect) -> Processor:
        return lambda step: _path([step])

    def literal_processor(self, dialect: Dialect) -> Processor:
        return lambda step: text_literal(_path([step]))


def _path(steps: Sequence[int | str]) -> str:
    return "$" + "".join(map(_step, steps))


def _step(step: int | str) -> str:
    if isinstance(step, int):
        return f"[#{step}]" if step < 0 else f"[{step}]"
    return '."' + step.replace("\\", "\\\\").replace('"', '\\"') + '"'


CONVERSIONS: dict[type[types.TypeEngine[Any]], type[types.TypeEngine[Any]]] = {
    types.ARRAY: Array,
    types.Float: _Float,
    types.Interval: _Interval,
    types.JSON.JSONIndexType: _JsonKey,
    types.JSON.JSONPathType: _JsonPath,
    types.LargeBinary: _Binary,
    types.Numeric: _Numeric,
    postgresql.INTERVAL: _Interval,
}
