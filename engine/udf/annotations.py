"""SQL types from Python's annotations, and from the ways in which `create_function` may name them."""

import datetime as dt
import decimal
import inspect
import operator
import sys
import typing
import uuid
from collections.abc import Sequence
from decimal import Decimal
from functools import reduce
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple

import numpy as np
import pyarrow as pa

from pelton.kernels.arrow.types import arrow_type, sql_type
from pelton.planner import types
from pelton.planner.binder import named_type
from pelton.planner.errors import Error, NotSupportedError, ProgrammingError
from pelton.planner.logical.catalog import Parameter, Wildcard
from pelton.planner.types import Family, SqlType, nested_types

# Arrow's classes of array that say all about their type.
_TYPES_OF_ARRAYS = {*types.INTEGERS, *types.FLOATS, types.BOOLEAN, types.VARCHAR, types.BLOB, types.DATE} - {
    types.HUGEINT
}
_CLASSES: dict[object, Parameter] = {
    bool: types.BOOLEAN,
    int: types.BIGINT,
    float: types.DOUBLE,
    str: types.VARCHAR,
    bytes: types.BLOB,
    dt.date: types.DATE,
    dt.datetime: types.TIMESTAMP,
    dt.time: types.TIME,
    dt.timedelta: types.INTERVAL,
    uuid.UUID: types.UUID,
    list: Wildcard.LIST,
    Decimal: Wildcard.DECIMAL,
    **dict.fromkeys((Any, object, inspect.Parameter.empty, pa.Array, pa.ChunkedArray), Wildcard.ANY),
    **{type(pa.nulls(0, arrow_type(each))): each for each in _TYPES_OF_ARRAYS},
}
_NESTED = (tuple, dict, set)
_DECIMAL_WITHIN = types.decimal(types.MAX_DECIMAL_PRECISION, 10)


class Declared(NamedTuple):
    """A parameter's or a result's type. A DOUBLE that `keeps_integers` was written `int | float`."""

    type: Parameter
    is_optional: bool = False
    keeps_integers: bool = False

    @property
    def choices(self) -> tuple[Parameter, ...]:
        return (self.type, types.BIGINT) if self.keeps_integers else (self.type,)


def annotations_of(owner: Any) -> dict[str, Any]:
    """Return the annotations. Text stays text, to be resolved singly: an unused one may name anything."""
    if sys.version_info >= (3, 14):
        import annotationlib

        return dict(annotationlib.get_annotations(owner, format=annotationlib.Format.FORWARDREF))
    return dict(inspect.get_annotations(owner))


def declared(annotation: Any, namespace: dict[str, Any], what: str) -> Declared:
    """Return an annotation's type. `namespace` holds the names that one written as text may use."""
    try:
        return _declared(annotation, namespace)
    except Error as error:
        raise type(error)(f"{what}: {error}") from None


def _declared(annotation: Any, namespace: dict[str, Any]) -> Declared:
    if isinstance(annotation, typing.ForwardRef):
        annotation = annotation.__forward_arg__
    if isinstance(annotation, str):
        return _declared(_resolved(annotation, namespace), namespace)
    origin, members = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        inner = _declared(members[0], namespace)
        spelled = [member for member in members[1:] if isinstance(member, pa.DataType)]
        return inner._replace(type=_sql_type(spelled[0])) if spelled else inner
    if origin in (typing.Union, UnionType):
        choices = {_declared(member, namespace).type for member in members if member is not NoneType}
        if choices == {types.BIGINT, types.DOUBLE}:
            return Declared(types.DOUBLE, NoneType in members, keeps_integers=True)
        if len(choices) == 1:
            return Declared(choices.pop(), NoneType in members)
    if members and origin in (list, Sequence, dict):
        parts = [_part_type(_declared(member, namespace).type) for member in members]
        return Declared(nested_types.map_of(*parts) if origin is dict else nested_types.list_of(*parts))
    if origin is typing.Literal:
        return _declared(reduce(operator.or_, map(type, members)), namespace)
    return Declared(_sql_type(getattr(annotation, "__supertype__", annotation)))


def _part_type(declared: Parameter) -> SqlType:
    if declared is Wildcard.DECIMAL:
        return _DECIMAL_WITHIN
    if isinstance(declared, Wildcard):
        raise ProgrammingError("the values in a list or a dict need one type, as in list[int]")
    return declared


def _resolved(text: str, namespace: dict[str, Any]) -> Any:
    """Evaluate an annotation, with the usual classes at hand, which only an outer function may import."""
    usual: dict[str, Any] = {kind.__name__: kind for kind in (dt.date, dt.datetime, dt.timedelta, Decimal)}
    usual |= vars(typing) | {"dt": dt, "decimal": decimal, "np": np, "pa": pa}
    # `datetime` may be the class or the module.
    spelled = text if "datetime" in namespace else text.replace("datetime.", "dt.")
    try:
        return eval(spelled, usual | namespace)
    except Exception as error:
        raise ProgrammingError(f"the annotation {text!r} can't be resolved: {error}") from None


def given(name: Any) -> Declared:
    """A type that was passed to `create_function`, where text is SQL's."""
    return Declared(_sql_type(name)) if isinstance(name, str) else _declared(name, {})


def _sql_type(name: Any) -> Parameter:
    """Return the type for an SQL name, a Python class, or a type of Arrow, NumPy or DuckDB."""
    library = (name if isinstance(name, type) else type(name)).__module__.partition(".")[0].lstrip("_")
    if isinstance(name, str) or library == "duckdb":
        return named_type(str(name))
    if getattr(name, "__name__", "") in ("ndarray", "Series"):
        raise ProgrammingError(
            "a vectorized function takes Arrow arrays. Annotate the type of their elements"
        )
    if library == "numpy":
        try:
            name = pa.from_numpy_dtype(name)
        except (pa.ArrowException, TypeError):
            raise NotSupportedError(f"{name} is not supported") from None
    if isinstance(name, pa.DataType):
        if (found := sql_type(name)).family is Family.UNSUPPORTED:
            raise NotSupportedError(f"the type {name} is not supported")
        return found
    if isinstance(name, type) and name in _CLASSES:
        return _CLASSES[name]
    if (typing.get_origin(name) or name) in _NESTED:
        raise NotSupportedError(f"the nested type {name} is not supported")
    raise ProgrammingError(
        f"{inspect.formatannotation(name)} has no SQL type. "
        "Use bool, int, float, str, bytes, date, datetime, timedelta, Decimal or list[T]"
    )
