"""What a function could touch, to tell whether one with state can change what another reads."""

import dis
import gc
import sys
import types
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from pelton.kernels.udf.origins import code_within, is_installed, is_users_function

_MOST_OBJECTS = 2_000_000
_ATOMIC = frozenset([type(None), bool, int, float, str, bytes])
# These are changed only by assigning to a name.
_KNOWN_BY_NAMES = (tuple, frozenset, type, types.ModuleType, types.FunctionType, types.BuiltinFunctionType)
_ASSIGNS = frozenset(f"{verb}_{what}" for verb in ("STORE", "DELETE") for what in ("GLOBAL", "ATTR", "DEREF"))
_ASSIGNS_ANY_NAME = frozenset(
    ["globals", "vars", "setattr", "delattr", "exec", "eval", "reload", "__dict__", "__setattr__", "modules"]
)
# Objects of these classes fail, or have other values, on another thread.
_OF_ONE_THREAD = ("sqlite3.Connection", "sqlite3.Cursor", "_thread._local", "_contextvars.ContextVar")


class Footprint(NamedTuple):
    """Objects by their ids, and variables and attributes by name alone. One that `is_open` may have any."""

    objects: frozenset[int] = frozenset()
    names: frozenset[str] = frozenset()
    is_open: bool = False
    needs_callers_thread: bool = False

    def meets(self, other: "Footprint") -> bool:
        is_open = self.is_open or other.is_open
        return is_open or not (self.objects.isdisjoint(other.objects) and self.names.isdisjoint(other.names))


def identities(objects: Iterable[Any]) -> frozenset[int]:
    """The ids of the objects that can be changed in place. A view of an array goes by the array."""
    array = getattr(sys.modules.get("numpy"), "ndarray", ())
    found = set()
    for each in objects:
        owner = each
        while issubclass(type(owner), array) and owner.base is not None:
            owner = owner.base
        if not issubclass(type(owner), _KNOWN_BY_NAMES) and type(owner) is not types.CellType:
            found.add(id(owner))
    return frozenset(found)


def changed_by(subject: object) -> Footprint:
    """Every object that the user's code can come by from `subject`, and every name that it assigns to."""
    seen: dict[int, Any] = {}
    mentioned, assigned = set[str](), set[str]()
    modules: list[types.ModuleType] = []
    pending = [subject]
    while pending and len(seen) < _MOST_OBJECTS:
        thing = pending.pop()
        if id(thing) not in seen:
            seen[id(thing)] = thing
            if issubclass(type(thing), types.ModuleType):
                modules.append(thing)  # type: ignore[arg-type]
            else:
                held = _held_by(thing, mentioned, assigned)
                pending += [each for each in held if type(each) not in _ATOMIC]
        if not pending:
            named = [vars(module).get(name) for module in modules if _is_users(module) for name in mentioned]
            named += [module for name in mentioned if (module := sys.modules.get(name)) and _is_users(module)]
            pending = [each for each in named if id(each) not in seen]
    kinds = {
        f"{base.__module__}.{base.__name__}"
        for kind in set(map(type, seen.values()))
        for base in kind.__mro__
    }
    return Footprint(
        identities(seen.values()),
        frozenset(assigned),
        bool(pending) or not mentioned.isdisjoint(_ASSIGNS_ANY_NAME),
        not kinds.isdisjoint(_OF_ONE_THREAD),
    )


def _is_users(module: types.ModuleType) -> bool:
    return not is_installed(vars(module).get("__name__", ""))


def _held_by(thing: Any, mentioned: set[str], assigned: set[str]) -> Iterable[Any]:
    kind = type(thing)
    if kind is types.FunctionType:
        held = [*(thing.__closure__ or ()), thing.__defaults__, thing.__kwdefaults__, vars(thing)]
        if not is_users_function(thing):
            return held
        read, written = _names_in(thing.__code__)
        mentioned |= read
        assigned |= written
        return held + [thing.__globals__.get(name) for name in read]
    if issubclass(kind, type):
        return [] if is_installed(thing.__module__) else [*vars(thing).values(), *thing.__bases__]
    if kind is types.FrameType or kind.__module__.startswith(("pelton.", "logging")):
        return []  # From these, all of a program can be reached.
    return [*gc.get_referents(thing), kind]


@lru_cache(maxsize=512)
def _names_in(code: types.CodeType) -> tuple[frozenset[str], frozenset[str]]:
    codes = list(code_within(code))
    read = [name for each in codes for name in each.co_names]
    written = [
        step.argval for each in codes for step in dis.get_instructions(each) if step.opname in _ASSIGNS
    ]
    return frozenset(read), frozenset(written)
