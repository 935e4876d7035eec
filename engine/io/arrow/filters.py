"""A scan's conditions as another library's expression, by which that may skip rows.

The expression passes every row that the conditions do, and perhaps more, since the scan's own filter still
follows. So a part that the library might judge otherwise than SQL does is left out.
"""

import operator
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import reduce
from typing import Any

import pyarrow as pa

from pelton.execution.reader import ScanRequest
from pelton.planner.logical import expressions as ex
from pelton.planner.logical.expressions import Column, Comparison, Expr
from pelton.planner.logical.values import python_value
from pelton.planner.types import Family, Raw, SqlType

_OPERATORS: dict[Comparison, Callable[[Any, Any], Any]] = {
    Comparison.EQUAL: operator.eq,
    Comparison.NOT_EQUAL: operator.ne,
    Comparison.LESS: operator.lt,
    Comparison.LESS_OR_EQUAL: operator.le,
    Comparison.GREATER: operator.gt,
    Comparison.GREATER_OR_EQUAL: operator.ge,
}
# NaN passes the others in SQL. Arrow says that it doesn't, and a file's statistics leave it out.
_FAILED_BY_NAN = (Comparison.EQUAL, Comparison.LESS, Comparison.LESS_OR_EQUAL)
# What holds of a time in a coarser unit than the constant's, once that is rounded down.
_ROUNDED = {
    Comparison.EQUAL: Comparison.EQUAL,
    Comparison.LESS: Comparison.LESS_OR_EQUAL,
    Comparison.LESS_OR_EQUAL: Comparison.LESS_OR_EQUAL,
    Comparison.GREATER: Comparison.GREATER,
    Comparison.GREATER_OR_EQUAL: Comparison.GREATER_OR_EQUAL,
}
_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_PLAIN_TYPES = (
    *(pa.bool_(), pa.float32(), pa.float64(), pa.date32()),
    *(pa.string(), pa.large_string(), pa.binary(), pa.large_binary()),
)
_MOST_LISTED_VALUES, _MOST_COMPARED_VALUES = 10_000, 256


class ArrowFilter:
    """Writes `pyarrow.compute` expressions over a `schema`."""

    def __init__(self, schema: pa.Schema, request: ScanRequest) -> None:
        self._schema, self._conditions = schema, request.conditions
        self._positions = dict(zip(request.columns, request.positions, strict=True))

    def expression(self) -> Any:
        """Return the expression, or None if nothing can be said."""
        return self._translated(ex.And(tuple(self._conditions)))

    def _stored_type(self, position: int) -> pa.DataType | None:
        """Return a column's type, if the library can be trusted with its values."""
        field = self._schema.field(position)
        type = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
        is_known = type in _PLAIN_TYPES or any(
            test(type) for test in (pa.types.is_integer, pa.types.is_timestamp, pa.types.is_decimal128)
        )
        return type if is_known and len(self._schema.get_all_field_indices(field.name)) == 1 else None

    def _field(self, position: int) -> Any:
        import pyarrow.compute as pc

        return pc.field(self._schema.field(position).name)

    def _constant(self, values: pa.Array) -> Any:
        return values[0]

    def _among(self, field: Any, values: pa.Array) -> Any:
        return field.isin(values)

    def _translated(self, condition: Expr) -> Any:
        match condition:
            case ex.And(terms):
                known = [part for part in map(self._translated, terms) if part is not None]
                return _balanced(operator.and_, known) if known else None
            case ex.Or(terms):
                parts = list(map(self._translated, terms))
                return None if any(part is None for part in parts) else _balanced(operator.or_, parts)
            case Column():
                return self._compared(condition, Comparison.EQUAL, True)
            case ex.Not(Column() as column):
                return self._compared(column, Comparison.EQUAL, False)
            case ex.Compare(comparison, Column() as column, ex.Literal(value)) if value is not None:
                return self._compared(column, comparison, value)
            case ex.InList(Column() as column, values):
                return self._listed(column, values)
            case ex.Not(ex.InList(Column() as column, values)):
                return None if (listed := self._listed(column, values)) is None else ~listed
            case ex.IsNull(Column() as column) if self._type_of(column):
                # A dictionary may have a NULL among its values, where Arrow doesn't look.
                is_coded = pa.types.is_dictionary(self._schema.field(self._positions[column]).type)
                return None if is_coded else self._field(self._positions[column]).is_null()
            case ex.Not(ex.IsNull(Column() as column)) if self._type_of(column):
                return ~self._field(self._positions[column]).is_null()
        return None

    def _type_of(self, column: Column) -> pa.DataType | None:
        is_plain = column in self._positions and column.type.family is not Family.ENUM
        return self._stored_type(self._positions[column]) if is_plain else None

    def _compared(self, column: Column, comparison: Comparison, value: Any) -> Any:
        type = self._type_of(column)
        if type is None or comparison not in _OPERATORS:
            return None
        if pa.types.is_floating(type) and (value != value or comparison not in _FAILED_BY_NAN):
            return None
        if (step := _ticks_in_unit(column.type, type)) > 1:
            if comparison not in _ROUNDED:
                return None
            comparison, value = _ROUNDED[comparison], value // step
        if (values := _array([value], column.type, type)) is None:
            return None
        return _OPERATORS[comparison](self._field(self._positions[column]), self._constant(values))

    def _listed(self, column: Column, raws: frozenset[Raw]) -> Any:
        """Test for some values exactly. A set of floats would tell 0.0 from -0.0."""
        type = self._type_of(column)
        if type is None or pa.types.is_floating(type) or _ticks_in_unit(column.type, type) > 1:
            return None
        values = _array(raws, column.type, type) if len(raws) <= _MOST_LISTED_VALUES else None
        return None if values is None else self._among(self._field(self._positions[column]), values)


class PolarsFilter(ArrowFilter):
    """Writes Polars expressions over a lazy frame, whose rows reach Pelton with `schema`."""

    def __init__(self, schema: pa.Schema, request: ScanRequest, polars: Any, frame: Any) -> None:
        super().__init__(schema, request)
        self._polars, self._dtypes = polars, frame.collect_schema().dtypes()

    def _stored_type(self, position: int) -> pa.DataType | None:
        dtype = self._dtypes[position]
        if dtype == self._polars.String:
            return pa.string()
        # Categories have an order of their own, and wide integers reach Pelton as decimals.
        is_converted = pa.types.is_dictionary(self._schema.field(position).type) or "Int128" in str(dtype)
        return None if is_converted else super()._stored_type(position)

    def _field(self, position: int) -> Any:
        return self._polars.nth(position)  # A name might be taken for a pattern.

    def _constant(self, values: pa.Array) -> Any:
        dtype = self._polars.from_arrow(values).dtype
        # Python's times have fewer years and digits, so these go as the integers that they are.
        stored = values.view(f"int{values.type.bit_width}") if pa.types.is_temporal(values.type) else values
        return self._polars.lit(stored[0].as_py(), dtype if stored is values else self._polars.Int64).cast(
            dtype
        )

    def _among(self, field: Any, values: pa.Array) -> Any:
        """Compare with each value, since Polars' versions disagree on what `is_in` takes."""
        if len(values) > _MOST_COMPARED_VALUES:
            return None
        return _balanced(
            operator.or_, [field == self._constant(values[at:][:1]) for at in range(len(values))]
        )


def _balanced(combine: Callable[[Any, Any], Any], parts: list[Any]) -> Any:
    """Combine expressions in a shallow tree, since both libraries walk theirs by recursion."""
    while len(parts) > 1:
        parts = [reduce(combine, parts[at : at + 2]) for at in range(0, len(parts), 2)]
    return parts[0]


def _ticks_in_unit(type: SqlType, stored: pa.DataType) -> int:
    """How many of a type's ticks make one that is stored, which is 1 for anything but a coarse timestamp."""
    return type.ticks_per_second // _TICKS_PER_SECOND[stored.unit] if pa.types.is_timestamp(stored) else 1


def _array(raws: Iterable[Raw], type: SqlType, stored: pa.DataType) -> pa.Array | None:
    """Return raw values in a column's stored type, or None if that can't hold them."""
    with suppress(pa.ArrowException, OverflowError):
        return pa.array(
            [python_value(raw, type) if type.family is Family.DECIMAL else raw for raw in raws], stored
        )
    return None
