"""Abstract values. Each is a set of atoms, and an atom stands for some objects that a variable may hold."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from types import CodeType
from typing import Any, NamedTuple


class StateError(Exception):
    """The function has state, or may have. The text is a clause that says why."""


class Atom:
    kind: type | None = None


Value = frozenset[Atom]

# Any number, text, date or the like, which can't be changed and holds nothing that can.
SCALAR = Atom()
# An index that may give a view of an array, and the marker that CPython pushes before a call.
SLICE, NULL = Atom(), Atom()
NOTHING: Value = frozenset()
SCALARS: Value = frozenset([SCALAR])


class Shared(Atom):
    """Objects of one class that outlive the call. `label` is how the function came by them."""

    kind: type

    def __init__(self, objects: Sequence[Any], label: str) -> None:
        self.objects, self.first, self.kind, self.label = objects, objects[0], type(objects[0]), label


class Made(Atom):
    """All the objects that one instruction makes. With no `kind`, installed code made them.

    Their `fields` have what they hold by attribute, and under "" all else. One that `is_consumed` changes as
    it is read. One that a cache has returned is `kept_by` it, and so outlives the call. It is sure to have
    its `own_names`, which hide its class's defaults.
    """

    own_names: tuple[str, ...] = ()
    code: CodeType
    namespace: dict[str, Any]

    def __init__(self, kind: type | None, label: str = "") -> None:
        self.kind, self.label = kind, label
        self.fields: defaultdict[str, set[Atom]] = defaultdict(set)
        self.is_consumed, self.kept_by, self.length = False, "", 0


@dataclass(frozen=True)
class Member(Atom):
    """An attribute that installed code defines. It may be a method, or some part of its owner."""

    owner: Atom
    name: str


@dataclass(frozen=True)
class BoundMethod(Atom):
    function: Atom
    owner: Atom


@dataclass(frozen=True)
class Super(Atom):
    owner: Atom


class Arguments(NamedTuple):
    """The abstract arguments of a call. Those that are `spread` may land in any parameter."""

    positional: tuple[Value, ...] = ()
    named: tuple[tuple[str, Value], ...] = ()
    spread: Value = NOTHING

    @property
    def everything(self) -> Value:
        return self.spread.union(*self.positional, *(value for _, value in self.named))

    @property
    def first(self) -> Value:
        return self.positional[0] if self.positional else self.everything

    def after(self, *leading: Value) -> "Arguments":
        return self._replace(positional=(*leading, *self.positional))

    def without_first(self) -> "Arguments":
        return self._replace(positional=self.positional[1:])


def is_lasting(atom: Atom) -> bool:
    return isinstance(atom, Shared) or (isinstance(atom, Made) and bool(atom.kept_by))


def only(*atoms: Atom) -> Value:
    return frozenset(atoms)


def joined(values: Iterable[Iterable[Atom]]) -> Value:
    return NOTHING.union(*values)


Variables = Mapping[str, Value]
