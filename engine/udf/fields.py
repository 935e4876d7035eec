"""The annotated fields of a user's class: their shapes, and the state that they start with."""

import collections
import copy
import dataclasses
import inspect
import sys
import typing
from collections import Counter, OrderedDict, abc, defaultdict, deque
from contextlib import suppress
from itertools import repeat
from types import NoneType, UnionType
from typing import Any

from pelton.kernels.udf.python.misfits import class_of
from pelton.kernels.udf.python.results import raw_result
from pelton.kernels.udf.python.supervision import function_error
from pelton.kernels.udf.translator import drivers, shapes
from pelton.kernels.udf.translator.drivers import Slot, StateClass
from pelton.kernels.udf.translator.shapes import Shape
from pelton.planner import types
from pelton.planner.errors import InvalidInputException, NotImplementedException
from pelton.planner.logical.catalog import Wildcard
from pelton.planner.logical.values import python_value
from pelton.planner.types import Raw, SqlType, items
from pelton.udf.annotations import annotations_of, declared, resolved
from pelton.udf.signatures import signature_of

_ZEROS: dict[SqlType, Raw] = {types.VARCHAR: "", types.BLOB: b"", types.DOUBLE: 0.0, types.BOOLEAN: False}
_COLLECTIONS, _TABLES = (list, set, frozenset, tuple, deque), (dict, Counter, OrderedDict, defaultdict)
_ABSTRACT: dict[object, type] = {
    **dict.fromkeys((abc.Sequence, abc.MutableSequence), list),
    **dict.fromkeys((abc.Set, abc.MutableSet), set),
    **dict.fromkeys((abc.Mapping, abc.MutableMapping), dict),
}
# Called with no argument, these classes give a field's zero.
_CALLABLE_BARE = (bool, int, float, str, bytes, dict, Counter, OrderedDict)
# An annotation that is text may name these although only an outer function imports them.
_USUAL = {kind.__name__: kind for kind in (deque, *_TABLES)} | {"collections": collections}


class Fields:
    def __init__(self, kind: Any, what: str) -> None:
        self._kind, self._readers = kind, _readers_of(kind, ())
        if not self._readers:
            raise InvalidInputException(f"{what} needs annotated fields, such as `total: float`")
        self._declared = {
            name: reader.shape(annotation) for name, (annotation, reader) in self._readers.items()
        }

    def start(self, methods: tuple[str, ...], what: str) -> tuple[StateClass, bytes]:
        """The class as drivers take it, and its first state as a raw value. The fields' first values tell
        what their annotations can't, such as the factory of a defaultdict."""
        state = self._first_state(what)
        row = shapes.Row(
            [
                reader._replace(state=state).shape(annotation, getattr(state, name, None))
                for name, (annotation, reader) in self._readers.items()
            ]
        )
        states = StateClass(self._kind, tuple(self._readers), row, methods, shapes.may_share(row))
        try:
            fields = drivers.stored(states, state, False)
        except shapes.UnstorableError as error:
            raise InvalidInputException(f"{what} can't start as it does: {error}") from None
        except Exception as error:
            raise function_error(what, error) from None
        raws = [
            raw_result(value, Slot(part.type, is_optional=True), what)
            for value, part in zip(fields, row.parts, strict=True)
        ]
        return states, b"".join(map(items.item, raws, row.type.children))

    def _first_state(self, what: str) -> Any:
        """Each field is zero or empty, unless the class gives it a default or sets it in `__init__`."""
        kind = self._kind
        has_init = inspect.isfunction(kind.__init__)
        if has_init and signature_of(kind.__init__, skipped=1, is_typed=False).required:
            if not dataclasses.is_dataclass(kind):
                raise InvalidInputException(
                    f"{what} can't have an __init__ that needs arguments. Give them defaults"
                )
            has_init = False
        try:
            state = object.__new__(kind)
            for name, shape in self._declared.items():
                setattr(state, name, _default(kind, name, shape))
            if has_init:
                state.__init__()
        except Exception as error:
            raise function_error(what, error) from None
        return state


def _default(kind: Any, name: str, shape: Shape) -> Any:
    own = inspect.getattr_static(kind, name, dataclasses.MISSING)
    if own is dataclasses.MISSING or inspect.isdatadescriptor(own):
        own = getattr(kind, "__dataclass_fields__", {}).get(name, dataclasses.MISSING)
    if isinstance(own, dataclasses.Field):
        own = own.default if own.default_factory is dataclasses.MISSING else own.default_factory()
    return shape.new() if own is dataclasses.MISSING else copy.deepcopy(own)


class _Reader(typing.NamedTuple):
    """Reads one field's annotation. It lies `within` some records, and may have been set on a `state`."""

    namespace: dict[str, Any]
    what: str
    within: tuple[type, ...]
    state: object = None

    def shape(self, annotation: Any, sample: Any = None) -> Shape:
        if isinstance(annotation, typing.ForwardRef):
            annotation = annotation.__forward_arg__
        if isinstance(annotation, str):
            return self.shape(resolved(annotation, self.namespace), sample)
        origin, members = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
        if origin in (typing.Union, UnionType) and NoneType in members:
            present = tuple(member for member in members if member is not NoneType)
            return shapes.Optional(self.shape(typing.Union[present], sample))  # noqa: UP007
        if not isinstance(origin, type):
            return self._scalar(annotation)
        kind = _ABSTRACT.get(origin, origin)
        if dataclasses.is_dataclass(kind) or (issubclass(kind, tuple) and hasattr(kind, "_fields")):
            return self._record(kind, sample)
        if kind is tuple and members and members[-1] is not ...:
            samples = sample if type(sample) is tuple and len(sample) == len(members) else repeat(None)
            return shapes.Row(list(map(self.shape, members, samples)))
        if kind not in (*_COLLECTIONS, *_TABLES):
            return self._scalar(annotation)
        members = (*members, int) if kind is Counter else members
        if len(members) < 1 + (kind in _TABLES):
            raise InvalidInputException(
                f"{self.what} needs the types of what it holds, as in list[int] or dict[str, float]"
            )
        if kind in _TABLES:
            return self._table(
                type(sample) if type(sample) in _TABLES else kind, members[0], members[1], sample
            )
        kind, item = type(sample) if type(sample) in _COLLECTIONS else kind, self.shape(members[0])
        return shapes.Queue(item) if kind is deque else shapes.Collection(kind, item)

    def _scalar(self, annotation: Any) -> Shape:
        found = declared(annotation, self.namespace, self.what)
        if found.type is Wildcard.DECIMAL:
            shape: Shape = shapes.AnyDecimal()
        elif isinstance(found.type, Wildcard):
            raise InvalidInputException(f"{self.what} needs one type, such as float or list[str]")
        elif found.type.is_nested:
            raise NotImplementedException(
                f"{self.what} is a {found.type}, which is not supported. Use a field or a tuple for each part"
            )
        else:
            zero = python_value(_ZEROS.get(found.type, 0), found.type)
            shape = shapes.Scalar(found.type, class_of(found.type), zero)
        return shapes.Optional(shape) if found.is_optional else shape

    def _record(self, kind: type, sample: Any) -> Shape:
        if kind in self.within:
            raise NotImplementedException(f"{self.what} holds its own class, which is not supported")
        readers = _readers_of(kind, (*self.within, kind))
        if not readers:
            raise InvalidInputException(f"{self.what} is a {kind.__name__}, which needs annotated fields")
        parts = [
            each._replace(state=self.state).shape(own, getattr(sample, name, None))
            for name, (own, each) in readers.items()
        ]
        return (
            shapes.Row(parts, kind) if issubclass(kind, tuple) else shapes.Record(kind, list(readers), parts)
        )

    def _table(self, kind: type, key: Any, value: Any, sample: Any) -> Shape:
        values, factory = self.shape(value), None
        if type(sample) is defaultdict:
            if self._is_tied_to_state(factory := sample.default_factory):
                raise NotImplementedException(
                    f"{self.what} has a default_factory that uses self, which is not supported. "
                    "Use a dict and setdefault()"
                )
            if factory and values.parts:
                values = self.shape(value, factory())
        elif kind is defaultdict:
            is_bare = type(values) in (shapes.Collection, shapes.Queue) or values.kind in _CALLABLE_BARE
            factory = values.kind if is_bare else values.new
        return shapes.Table(kind, self.shape(key), values, factory)

    def _is_tied_to_state(self, factory: object) -> bool:
        """Whether it would go on seeing the first state, in place of the one that it was restored in."""
        held = [getattr(factory, "__self__", None), *(getattr(factory, "__defaults__", None) or ())]
        for cell in getattr(factory, "__closure__", None) or ():
            with suppress(ValueError):
                held.append(cell.cell_contents)
        fields = [getattr(self.state, name, None) for name in _readers_of(type(self.state), ())]
        own = [self.state, *(each for each in fields if not isinstance(each, abc.Hashable))]
        return any(one is other for one in held for other in own)


def _readers_of(kind: type, within: tuple[type, ...]) -> dict[str, tuple[Any, _Reader]]:
    """Each field's annotation, and what reads it."""
    found = {}
    for ancestor in reversed(kind.__mro__):
        namespace = getattr(sys.modules.get(ancestor.__module__), "__dict__", {})
        for name, annotation in annotations_of(ancestor).items():
            if "ClassVar" not in str(annotation):
                what = f"The field {name} of {kind.__name__}"
                found[name] = annotation, _Reader(_USUAL | namespace, what, within)
    return found
