"""The atoms of one analysis, and what each holds. It looks at real objects without running a user's code."""

import collections
import copy
import datetime
import decimal
import enum
import gc
import os
import re
import struct
import sys
import types
from collections.abc import Collection, Hashable, Iterable
from itertools import chain
from typing import Any

from pelton.kernels.compiler.dispatchers import is_dispatcher
from pelton.kernels.udf.origins import is_installed
from pelton.kernels.udf.python.state import library
from pelton.kernels.udf.python.state.values import (
    NOTHING,
    SCALAR,
    SCALARS,
    SLICE,
    Atom,
    BoundMethod,
    Made,
    Member,
    Shared,
    StateError,
    Value,
    joined,
    only,
)

# About a second's worth.
_MOST_STEPS = 1_000_000
_SCALAR_CLASSES = frozenset([
    *(type(None), type(NotImplemented), bool, int, float, complex, str, bytes, range, object),
    *(datetime.date, datetime.time, datetime.datetime, datetime.timedelta, datetime.timezone, re.Pattern),
    *(decimal.Decimal, struct.Struct, type(sys.float_info), type(sys.version_info)),
    *(types.GenericAlias, types.UnionType),
])  # fmt: skip
_SCALAR_PACKAGES = ("fractions", "uuid", "zoneinfo", "ipaddress", "typing", "pandas", "pathlib")
_ARROW_VALUES = re.compile(r"\w*(Array|Scalar|Type|Table|RecordBatch|Schema|Field|Options)")
# Each of these is a thing of its own, where the instances of other classes are taken together.
CODE_CLASSES = (type, types.ModuleType, types.FunctionType, types.BuiltinFunctionType, types.CellType)
_BOUND_CLASSES = (types.BuiltinMethodType, types.MethodWrapperType)
_UNBOUND_CLASSES = (types.MethodDescriptorType, types.WrapperDescriptorType, types.ClassMethodDescriptorType)
_IMMUTABLE_TYPE, _HEAP_TYPE = 1 << 8, 1 << 9
_SEQUENCES = (list, tuple, set, frozenset, collections.deque)


def is_users_class(kind: type) -> bool:
    """Whether a class is the user's. One made on the fly may claim a standard module that doesn't hold it."""
    if kind.__flags__ & (_HEAP_TYPE | _IMMUTABLE_TYPE) != _HEAP_TYPE:
        return False
    module = kind.__module__
    is_stray = (
        module in ("builtins", "types", "abc") and vars(sys.modules[module]).get(kind.__name__) is not kind
    )
    if is_installed(module) and not is_stray:
        return False
    return not any(
        type(each) in _UNBOUND_CLASSES and each.__objclass__ is kind for each in vars(kind).values()
    )


def _is_known(kind: type) -> bool:
    """Whether a class is known to be stateless. An extension's unnamed classes only seem to be built-ins."""
    is_stray = (
        kind.__module__ == "builtins" and kind.__flags__ & _HEAP_TYPE and not issubclass(kind, BaseException)
    )
    return not is_stray and library.is_stateless(kind.__module__, kind.__name__)


def is_array(atom: Atom) -> bool:
    numpy = sys.modules.get("numpy")
    return isinstance(atom, Shared) and numpy is not None and issubclass(atom.kind, numpy.ndarray)


def _is_scalar(kind: type) -> bool:
    if kind in _SCALAR_CLASSES:
        return True
    package = library.package_of(kind.__module__)
    if package == "numpy":
        numpy = sys.modules["numpy"]
        return issubclass(kind, numpy.generic | numpy.dtype) and not issubclass(kind, numpy.void)
    if package == "pyarrow":
        return bool(_ARROW_VALUES.fullmatch(kind.__name__))
    is_known = package in _SCALAR_PACKAGES and library.is_stateless(kind.__module__, kind.__name__)
    return is_known and kind.__name__ != "Series" and not issubclass(kind, type)


def check_class(kind: type, label: str) -> None:
    """Raise unless each of the class's ancestors is the user's own, or is known to have no state."""
    for ancestor in kind.__mro__:
        if not is_users_class(ancestor) and not _is_known(ancestor):
            raise StateError(f"it uses {label} ({kind.__name__}), which may have state")


def _check_shared(kind: type, label: str) -> None:
    if is_dispatcher(kind) or kind is type(os.environ):
        return
    check_class(kind, label)
    for ancestor in kind.__mro__:
        name = f"{library.package_of(ancestor.__module__)}.{ancestor.__name__}"
        is_drawn_from = "__next__" in vars(ancestor) or "send" in vars(ancestor) or library.is_consumed(name)
        if is_drawn_from and not is_users_class(ancestor) and ancestor is not collections.defaultdict:
            raise StateError(f"it uses {label} ({kind.__name__}), which changes as it is read")


class Heap:
    """An analysis's atoms. `version` rises when one holds more. `names` are the shared variables read."""

    def __init__(self) -> None:
        self.version = self._steps = 0
        self.names: set[str] = set()
        self.shared: dict[Hashable, Shared] = {}
        self.reads_surroundings = self.reads_clock = self.needs_isolation = False
        # The name of a cache that the function uses, if there is one.
        self.cache = ""
        self._made: dict[Hashable, Made] = {}
        self._reached: dict[Value, tuple[int, Value]] = {}
        self._parts: dict[Shared, Value] = {}

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MOST_STEPS:
            raise StateError("it is too large to check for state")

    def made(self, site: Hashable, kind: type | None, held: Iterable[Atom] = (), label: str = "") -> Made:
        if (made := self._made.get((site, kind))) is None:
            made = self._made[site, kind] = Made(kind, label)
        self.store(made, held)
        return made

    def store(self, made: Made, value: Iterable[Atom], field: str = "") -> None:
        held = made.fields[field]
        before = len(held)
        held.update(value)
        self.version += len(held) - before

    def atoms(self, objects: Collection[Any], label: str) -> Value:
        """The value that stands for some real objects."""
        kinds = set(map(type, objects))
        if kinds <= _SCALAR_CLASSES:
            return SCALARS
        found: set[Atom] = set()
        for kind in kinds:
            if _is_scalar(kind):
                found.add(SCALAR)
            elif kind in (slice, types.EllipsisType):
                found.add(SLICE)
            else:
                own = {id(each): each for each in objects if type(each) is kind}
                if issubclass(kind, CODE_CLASSES) or any("__call__" in vars(base) for base in kind.__mro__):
                    found.update(*(self._callable(each, label) for each in own.values()))
                else:
                    found.add(self._shared(frozenset(own), list(own.values()), label))
        return frozenset(found)

    def _callable(self, thing: Any, label: str) -> Value:
        kind = type(thing)
        if kind is types.MethodType:
            owners = self.atoms([thing.__self__], label)
            if is_installed(getattr(thing.__func__, "__globals__", {}).get("__name__", "")):
                return frozenset(Member(owner, thing.__name__) for owner in owners)
            return frozenset(BoundMethod(f, o) for f in self.atoms([thing.__func__], label) for o in owners)
        if kind in _BOUND_CLASSES and not isinstance(thing.__self__, types.ModuleType | None):
            return frozenset(Member(owner, thing.__name__) for owner in self.atoms([thing.__self__], label))
        if kind in _UNBOUND_CLASSES:
            return only(
                Member(self._shared(id(thing.__objclass__), [thing.__objclass__], label), thing.__name__)
            )
        return only(self._shared(id(thing), [thing], label))

    def cell(self, cell: types.CellType, name: str) -> Shared:
        return self._shared((id(cell), name), [cell], name)

    def _shared(self, key: Hashable, objects: list[Any], label: str) -> Shared:
        if key not in self.shared:
            if not isinstance(objects[0], CODE_CLASSES) and not is_installed_function(objects[0]):
                _check_shared(type(objects[0]), label)
            self.reads_surroundings |= objects[0] is os.environ
            self.shared[key] = Shared(objects, label)
        return self.shared[key]

    def parts(self, value: Iterable[Atom]) -> Value:
        """All that indexing or iterating could give, and the attributes of instances."""
        atoms = frozenset(value)
        owners = {atom.owner for atom in atoms if isinstance(atom, Member)}
        found = joined([owners, *map(self._parts_of, self.as_data(atoms))])
        self.spend(len(atoms) + len(found))
        return found

    def _parts_of(self, atom: Atom) -> Value:
        if isinstance(atom, Made):
            held = SCALARS.union(*atom.fields.values(), [atom] * (atom.kind is None))
            return self.kept(held, atom.kept_by) if atom.kept_by else held
        if isinstance(atom, Shared):
            if atom not in self._parts:
                self._parts[atom] = self._shared_parts(atom)
            return self._parts[atom]
        return SCALARS if atom is SCALAR or atom is SLICE else NOTHING

    def _shared_parts(self, atom: Shared) -> Value:
        kind, objects = atom.kind, atom.objects
        held: Iterable[Any]
        if kind is types.CellType:
            self.names.add(atom.label)
            held = gc.get_referents(atom.first)
        elif issubclass(kind, enum.EnumType):
            held = atom.first._member_map_.values()
        elif issubclass(kind, CODE_CLASSES) or kind is type(os.environ) or is_installed_function(atom.first):
            return SCALARS
        elif is_array(atom):
            if any(each.dtype.names for each in objects):
                return only(atom)
            rows = [each[0] for each in objects if each.ndim > 1 and len(each) and not each.dtype.hasobject]
            held = chain(rows, *(each.flat for each in objects if each.dtype.hasobject))
            return self.atoms(list(held), atom.label) | {
                atom for e in objects if e.ndim > 1 and e.dtype.hasobject
            }
        elif kind in _SEQUENCES:
            held = chain.from_iterable(objects)
        elif kind is dict:
            held = chain(chain.from_iterable(objects), chain.from_iterable(map(dict.values, objects)))
        else:
            held = chain.from_iterable(map(self._held_by, objects))
        return self.atoms(list(held), atom.label) | SCALARS

    def _held_by(self, instance: Any) -> list[Any]:
        attributes = attributes_of(instance)
        self.names.update(attributes, getattr(type(instance), "__slots__", ()))
        if isinstance(instance, enum.Enum):
            return [value for name, value in attributes.items() if name == "_value_" or name[0] != "_"]
        held = [
            each
            for each in gc.get_referents(instance)
            if each is not attributes and each is not type(instance)
        ]
        # A proxy or a view holds a dict, whose own parts are what it gives.
        inner = [each for each in held if type(each) is dict and not is_users_class(type(instance))]
        return [*held, *attributes.values(), *chain.from_iterable(each.values() for each in inner)]

    def reach(self, value: Value) -> Value:
        """The value's atoms, and all that they hold at any depth."""
        version, found = self._reached.get(value, (-1, value))
        if version == self.version:
            return found
        fresh = found
        while fresh := self.parts(atom for atom in fresh if atom.kind is not types.FunctionType) - found:
            found |= fresh
        self._reached[value] = self.version, found
        return found

    def as_data(self, value: Value) -> Value:
        """What the value may be, given that it isn't being called."""
        owners = {atom.owner for atom in value if isinstance(atom, Member)}
        if not owners:
            return value
        held = self.parts(owner for owner in owners if isinstance(owner, Made) and owner.kind is None)
        return frozenset(atom for atom in value | held | owners if not isinstance(atom, Member))

    def kept(self, value: Value, cache: str) -> Value:
        """The value as a cache returns it: the same objects for call after call."""
        self.cache = cache
        return frozenset(self._kept(atom, cache) for atom in value)

    def _kept(self, atom: Atom, cache: str) -> Atom:
        if isinstance(atom, Member):
            return Member(self._kept(atom.owner, cache), atom.name)
        if isinstance(atom, BoundMethod):
            return BoundMethod(self._kept(atom.function, cache), self._kept(atom.owner, cache))
        if not isinstance(atom, Made) or atom.kept_by:
            return atom
        if atom.is_consumed:
            raise StateError(f"it uses what {cache} keeps, which changes as it is read")
        if atom not in self._made:
            twin = self._made[atom] = copy.copy(atom)
            twin.kept_by = cache
        return self._made[atom]

    def change(self, value: Value, held: Value = NOTHING, field: str = "") -> None:
        """Record that the objects change in place and may then hold `held`. Lasting ones raise."""
        for atom in self.as_data(value):
            if isinstance(atom, Shared):
                raise StateError(f"it changes {atom.label}")
            if isinstance(atom, Made):
                if atom.kept_by:
                    raise StateError(f"it changes what {atom.kept_by} keeps")
                self.store(atom, held, field if atom.kind else "")


def is_installed_function(thing: Any) -> bool:
    """Whether it is one of NumPy's functions, or of a Cython module's, which have classes of their own."""
    return type(thing).__name__ in ("ufunc", "_ArrayFunctionDispatcher", "cython_function_or_method")


def attributes_of(thing: Any) -> Any:
    try:
        return object.__getattribute__(thing, "__dict__")
    except AttributeError:
        return {}
