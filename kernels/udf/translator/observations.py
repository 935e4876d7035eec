"""All that a translation has read of the program's objects, so that it can serve for as long as that stays.

Every object reaches the translator as a `Known`, which notes it here. Names are noted as they are looked up.
"""

import functools
import locale
import operator
import sys
import types
from collections.abc import Mapping
from contextvars import ContextVar
from itertools import chain
from typing import Any

_ABSENT = object()
_UNCHANGING = {
    int,
    float,
    bool,
    str,
    bytes,
    type(None),
    types.CodeType,
    types.ModuleType,
    types.BuiltinFunctionType,
}
_CONTAINERS: tuple[Any, ...] = (
    list,
    tuple,
    set,
    frozenset,
    dict,
    *(type(view({})) for view in (dict.keys, dict.values, dict.items)),
)
_BY_VALUE = (int, str, bytes)
_IMMUTABLE_CLASS = 1 << 8


class Observations:
    def __init__(self) -> None:
        self._objects: dict[int, tuple[Any, list[Any]]] = {}
        self._names: dict[tuple[int, str], tuple[Mapping[str, Any], object]] = {}
        self._locale = locale.setlocale(locale.LC_ALL)

    def note(self, thing: Any) -> None:
        kind = type(thing)
        if kind in _UNCHANGING or id(thing) in self._objects:
            return
        parts = _parts(thing)
        self._objects[id(thing)] = thing, parts
        # Tables are copied whole, and so their members are never seen singly.
        is_whole = issubclass(kind, _CONTAINERS) and not set(map(type, parts)) <= _UNCHANGING
        for part in (kind, *(parts if is_whole else thing.__bases__ if issubclass(kind, type) else ())):
            self.note(part)

    def look_up(self, namespace: Mapping[str, Any], name: str, default: Any = None) -> Any:
        self._names[id(namespace), name] = namespace, namespace.get(name, _ABSENT)
        return namespace.get(name, default)

    def still_hold(self) -> bool:
        names = self._names.items()
        return (
            self._locale == locale.setlocale(locale.LC_ALL)
            and all(namespace.get(name, _ABSENT) is found for (_, name), (namespace, found) in names)
            and all(_are_same(_parts(thing), parts) for thing, parts in self._objects.values())
        )


def _are_same(now: list[Any], before: list[Any]) -> bool:
    if len(now) != len(before) or all(map(operator.is_, now, before)):
        return len(now) == len(before)
    return all(
        one is other or (type(one) is type(other) and type(one) in _BY_VALUE and one == other)
        for one, other in zip(now, before, strict=True)
    )


def _parts(thing: Any) -> list[Any]:
    """The objects that it holds directly. None of the user's code runs."""
    kind = type(thing)
    if kind is types.FunctionType:
        return [
            thing.__code__,
            thing.__defaults__,
            *chain(*(thing.__kwdefaults__ or {}).items()),
            *_attributes(thing),
        ]
    if kind is functools.partial:
        return [thing.func, thing.args, *chain(*thing.keywords.items())]
    if kind is getattr(sys.modules.get("numpy"), "ndarray", None):
        return [thing.dtype.str, thing.tobytes(), *thing.shape]
    if issubclass(kind, type):
        return [] if thing.__flags__ & _IMMUTABLE_CLASS else [thing.__bases__, *chain(*vars(thing).items())]
    if kind in (dict, _CONTAINERS[-1]):
        return list(chain.from_iterable(thing.items() if kind is dict else thing))
    if kind in _CONTAINERS:
        return list(thing)
    return [*(tuple.__iter__(thing) if issubclass(kind, tuple) else ()), *_attributes(thing)]


def _attributes(thing: Any) -> list[Any]:
    if type(thing).__module__.startswith("pelton."):  # These only fill their caches.
        return []
    members = (member for kind in type(thing).__mro__ for member in vars(kind).values())
    found = [_stored(member, thing) for member in members if type(member) is types.MemberDescriptorType]
    if type(thing) is types.CellType:
        found.append(_stored(types.CellType.cell_contents, thing))
    try:
        return [*found, *chain(*object.__getattribute__(thing, "__dict__").items())]
    except AttributeError:
        return found


def _stored(descriptor: Any, thing: Any) -> Any:
    try:
        return descriptor.__get__(thing)
    except (AttributeError, ValueError):
        return _ABSENT


current: ContextVar[Observations] = ContextVar("observations")
