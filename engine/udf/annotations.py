"""What an annotation says beyond a SQL type: that None is welcome, or that several types will do."""

import datetime as dt
import decimal
import inspect
import operator
import sys
import typing
from decimal import Decimal
from functools import cache, reduce
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple

import numpy as np

from pelton.kernels.libraries import pa
from pelton.planner import types
from pelton.planner.errors import Error, InvalidInputException, NoSqlTypeError
from pelton.planner.logical.catalog import Parameter, Wildcard
from pelton.planner.types import SqlType
from pelton.planner.types.nested_types import list_of
from pelton.udf.python_types import sql_type_of

# Arrow's classes of array that say all about their type.
_TYPES_OF_ARRAYS = {*types.INTEGERS, *types.FLOATS, types.BOOLEAN, types.VARCHAR, types.BLOB, types.DATE} - {
    types.HUGEINT
}
_CLASSES: dict[object, Parameter] = {
    list: Wildcard.LIST,
    Decimal: Wildcard.DECIMAL,
    **dict.fromkeys((Any, object, inspect.Parameter.empty), Wildcard.ANY),
}


@cache
def _arrow_classes() -> dict[object, Parameter]:
    from pelton.kernels.arrow.types import arrow_type

    typed: dict[object, Parameter] = {type(pa.nulls(0, arrow_type(each))): each for each in _TYPES_OF_ARRAYS}
    return {pa.Array: Wildcard.ANY, pa.ChunkedArray: Wildcard.ANY, **typed}


class Declared(NamedTuple):
    """A parameter's or a result's type. A DOUBLE that `keeps_integers` was written `int | float`.

    A list with a `dtype` is passed as a NumPy array.
    """

    type: Parameter
    is_optional: bool = False
    keeps_integers: bool = False
    dtype: Any = None

    @property
    def choices(self) -> tuple[Parameter, ...]:
        return (self.type, types.BIGINT) if self.keeps_integers else (self.type,)


def annotations_of(owner: Any) -> dict[str, Any]:
    """Return the annotations. Text stays text, to be resolved singly: an unused one may name anything."""
    if sys.version_info >= (3, 14):
        import annotationlib

        return dict(annotationlib.get_annotations(owner, format=annotationlib.Format.FORWARDREF))
    return dict(inspect.get_annotations(owner))


def declared(annotation: Any, namespace: dict[str, Any], what: str, *, as_duckdb: bool = False) -> Declared:
    """Return an annotation's type. `namespace` holds the names that one written as text may use.

    DuckDB reads `int | float` as a UNION, and not as a number.
    """
    try:
        return _Reader(namespace, as_duckdb).declared(annotation)
    except Error as error:
        raise type(error)(f"{what}: {error}") from None


class _Reader(NamedTuple):
    namespace: dict[str, Any]
    as_duckdb: bool

    def declared(self, annotation: Any) -> Declared:
        if isinstance(annotation, typing.ForwardRef):
            annotation = annotation.__forward_arg__
        if type(annotation) is str:
            return self.declared(resolved(annotation, self.namespace))
        origin, members = typing.get_origin(annotation), typing.get_args(annotation)
        if origin is Annotated:
            inner = self.declared(members[0])
            spelled = [member for member in members[1:] if isinstance(member, pa.DataType)]
            return inner._replace(type=sql_type_of(spelled[0])) if spelled else inner
        if origin is typing.Literal:
            return self.declared(reduce(operator.or_, map(type, members)))
        if origin in (typing.Union, UnionType):
            present = [self.declared(member) for member in members if member is not NoneType]
            choices = {each.type for each in present}
            if choices == {types.BIGINT, types.DOUBLE} and not self.as_duckdb:
                return Declared(types.DOUBLE, NoneType in members, keeps_integers=True)
            chosen = choices.pop() if len(choices) == 1 else sql_type_of(annotation, self._part_type)
            return Declared(
                chosen, NoneType in members, dtype=present[0].dtype if len(present) == 1 else None
            )
        annotation = getattr(annotation, "__supertype__", annotation)
        if isinstance(annotation, type):
            classes = _arrow_classes() if annotation.__module__ == "pyarrow.lib" else _CLASSES
            if annotation in classes:
                return Declared(classes[annotation])
        if typing.is_typeddict(annotation):
            return Declared(sql_type_of(typing.get_type_hints(annotation), self._part_type))
        if getattr(origin, "__name__", "") in ("ndarray", "NDArray") and (dtype := _dtype_of(members[-1])):
            return Declared(list_of(sql_type_of(dtype)), dtype=dtype)
        if isinstance(annotation, type) and annotation.__name__ in ("ndarray", "Series"):
            raise NoSqlTypeError(
                "a vectorized function takes Arrow arrays. Annotate their elements' type. "
                "For a list as an array, write NDArray[np.float64] or NDArray[np.int64]"
            )
        # The fields of a struct may have SQL's names for their types.
        return Declared(sql_type_of(annotation, None if isinstance(annotation, dict) else self._part_type))

    def _part_type(self, annotation: Any) -> SqlType:
        found = self.declared(annotation).type
        if found is Wildcard.DECIMAL:
            return sql_type_of(Decimal)
        if isinstance(found, Wildcard):
            raise NoSqlTypeError("the values inside it have no one type. Name one, as in list[int]")
        return found


def resolved(text: str, namespace: dict[str, Any]) -> Any:
    """Evaluate an annotation, with the usual classes at hand, which only an outer function may import."""
    usual: dict[str, Any] = {kind.__name__: kind for kind in (dt.date, dt.datetime, dt.timedelta, Decimal)}
    usual |= vars(typing) | {"dt": dt, "decimal": decimal, "np": np, "pa": pa}
    # `datetime` may be the class or the module.
    spelled = text if "datetime" in namespace else text.replace("datetime.", "dt.")
    try:
        return eval(spelled, usual | namespace)
    except Exception as error:
        raise InvalidInputException(
            f"the annotation {text!r} can't be resolved ({error}). Import its names at the top of the module"
        ) from None


def _dtype_of(annotation: Any) -> Any:
    named = next(iter(typing.get_args(annotation)), annotation)
    return named if named in (np.float64, np.int64) else None


def given(type: Any, what: str) -> Declared:
    """Read a type that was passed to `create_function`, where text is SQL's."""
    return Declared(sql_type_of(type)) if isinstance(type, str) else declared(type, {}, what, as_duckdb=True)
