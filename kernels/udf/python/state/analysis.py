"""The verdict on a function, and what calls into installed code do to abstract values on the way to it."""

import decimal
import enum
import inspect
import sys
import types
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from pelton.kernels.udf.python.state import library
from pelton.kernels.udf.python.state.footprints import Footprint, identities
from pelton.kernels.udf.python.state.heap import (
    CODE_CLASSES,
    check_class,
    is_array,
    is_installed_function,
    is_users_class,
)
from pelton.kernels.udf.python.state.objects import Objects, check_not_growing
from pelton.kernels.udf.python.state.values import (
    NOTHING,
    SCALAR,
    SCALARS,
    SLICE,
    Arguments,
    Atom,
    BoundMethod,
    Member,
    Shared,
    StateError,
    Value,
    is_lasting,
    joined,
    only,
)
from pelton.kernels.udf.translator.bytecode import NEWEST_KNOWN_PYTHON
from pelton.kernels.udf.translator.drivers import StateClass
from pelton.kernels.udf.translator.shapes import Shape, Table

_CONTAINERS = (list, tuple, dict, set)
_IMMUTABLE = (tuple, frozenset, int, float, str, bytes)
_SETTERS = ("", "__setattr__", "__delattr__", "__dict__")


class Verdict(NamedTuple):
    """The result of a check. `state` is a clause that says why the function may have some, or is empty.

    One that `draws` takes entropy from the system, so that equal calls differ. One that `needs_isolation` may
    end, hang or identify its process.
    """

    state: str = ""
    reads: Callable[[], Footprint] = Footprint
    reads_surroundings: bool = False
    draws: bool = False
    needs_isolation: bool = False


def check_function(function: object, *, takes_containers: bool) -> Verdict:
    def start(analysis: _Analysis, given: Value) -> None:
        results = analysis.call(analysis.heap.atoms([function], "itself"), Arguments(spread=given), "start")
        analysis.combined(results, "result")

    return _verdict(start, takes_containers)


def check_states(states: StateClass, *, takes_containers: bool) -> Verdict:
    """Check an aggregate or a window function for state. Its fields are the engine's, and don't count."""
    kind, shapes = states.kind, list(states.shape.walk())[1:]

    def start(analysis: _Analysis, given: Value) -> None:
        check_class(kind, kind.__name__)
        state = analysis.heap.made("state", kind, contents(analysis))
        state.own_names = states.names
        passed = {"merge": only(state), "finalize": NOTHING}
        for name in states.methods:
            method = analysis.attribute(only(state), name, name)
            analysis.call(method, Arguments(spread=passed.get(name, given)), name)

    def contents(analysis: _Analysis) -> Value:
        """What the fields may hold when they have just been restored, or a defaultdict may add to that."""
        heap = analysis.heap
        kinds = {shape.kind if is_users_class(shape.kind) else None for shape in shapes if shape.parts}
        made = frozenset(heap.made("fields", each) for each in kinds)
        held = made | SCALARS
        for own in filter(None, kinds):
            check_class(own, own.__name__)
        for shape in shapes:
            if isinstance(shape, Table) and not isinstance(getattr(shape.factory, "__self__", None), Shape):
                factory = heap.atoms([shape.factory], "a default_factory")
                held |= analysis.call(factory, Arguments(), "factory") if shape.factory else NOTHING
        for each in made:
            heap.store(each, held)
        return held

    return _verdict(start, takes_containers)


def _verdict(start: Callable[["_Analysis", Value], None], takes_containers: bool) -> Verdict:
    if sys.version_info[:2] > NEWEST_KNOWN_PYTHON:
        return Verdict("this version of Python is newer than Pelton")
    analysis = _Analysis()
    heap, version = analysis.heap, -1
    given = only(heap.made("arguments", None)) if takes_containers else SCALARS
    try:
        while version != heap.version:
            version = heap.version
            start(analysis, given)
            analysis.finish_pass()
    except StateError as error:
        return Verdict(str(error))
    except Exception as error:  # A user's objects can fail in any way when looked at.
        return Verdict(f"checking it for state raised {error!r}")
    if heap.cache and (analysis.draws or heap.reads_clock):
        # Each worker's cache would remember another value.
        return Verdict(f"{heap.cache} may keep a random value or the time")

    def reads() -> Footprint:
        objects = (each for atom in heap.shared.values() for each in atom.objects)
        return Footprint(identities(objects), frozenset(heap.names), heap.reads_surroundings)

    return Verdict("", reads, heap.reads_surroundings, analysis.draws, heap.needs_isolation)


class _Analysis(Objects):
    draws = False

    def call_installed(self, callee: Atom, arguments: Arguments, site: Hashable) -> Value:
        for name, value in arguments.named:
            if name == "out":
                self.heap.change(value | self.heap.parts(each for each in value if each.kind is tuple))
            elif name in library.CHANGING_KEYWORDS:
                self.heap.change(arguments.first)
        if isinstance(callee, Member):
            return self._method(callee.owner, callee.name, arguments, site)
        if isinstance(callee, Shared) and hasattr(callee.first, "__name__"):
            return self._function(callee, arguments, site)
        if callee.kind in _CONTAINERS or callee is SLICE:
            return NOTHING
        if isinstance(callee, Shared) and library.package_of(callee.kind.__module__) != "operator":
            raise StateError(f"it calls {callee.label}, which may have state")
        return self._anything(arguments.everything | self.heap.parts([callee]) - {callee}, site)

    def _given(self, value: Value, site: Hashable, *, every: bool = False) -> Value:
        """Pass values to installed code, which may call any on any other. Returns all that it then has."""
        reached = self.heap.reach(value)
        results = self.special_methods(reached, reached, every=every)
        callbacks = frozenset(atom for atom in reached if self._is_callback(atom))
        data = reached - callbacks | SCALARS
        # A method of what this call made can do no more than keep what it is passed.
        keepers = frozenset(atom for atom in callbacks if _is_harmless_member(atom))
        for keeper in {atom.owner for atom in keepers if isinstance(atom, Member)}:
            self.heap.change(only(keeper), data)
        for callback in callbacks - keepers:
            # Each may be passed what the others return, and what it returned itself.
            made = self.heap.made((site, "passed"), list, data)
            results |= self.call(only(callback), Arguments(spread=self.heap.parts([made])), site)
            self.heap.store(made, (each for each in self.heap.reach(results) if not self._is_callback(each)))
        return reached | results

    @staticmethod
    def _is_callback(atom: Atom) -> bool:
        if isinstance(atom, Member):
            return atom.owner is not SCALAR and atom.name != "__dict__"
        if isinstance(atom, Shared):
            return callable(atom.first)
        return isinstance(atom, BoundMethod) or any(
            "__call__" in vars(k) for k in (atom.kind or object).__mro__
        )

    def _anything(self, given: Value, site: Hashable, *, every: bool = False) -> Value:
        """The result of an unknown call: anything that it was given, or something new that holds that."""
        check_not_growing(self.heap.reach(given))
        reached = self._given(given, site, every=every)
        return reached | {self.heap.made(site, None, reached)}

    def _function(self, callee: Shared, arguments: Arguments, site: Hashable) -> Value:
        thing, heap, given = callee.first, self.heap, arguments.everything
        module, name = _origin(thing)
        full = f"{library.package_of(module)}.{name}"
        if not library.is_stateless(module, name) or ("." in name and not module.startswith("pyarrow")):
            raise StateError(f"it calls {callee.label}, which may have state")
        heap.reads_surroundings |= bool(library.SURROUNDINGS.fullmatch(full))
        heap.needs_isolation |= full in library.OF_THE_PROCESS or full.startswith("re.")
        heap.reads_clock |= bool(library.CLOCKS.fullmatch(full))
        self.draws |= bool(library.ENTROPY.fullmatch(full)) or (full in library.SEEDED and not given)
        if (special := self._special_function(full, arguments, site)) is not None:
            return special
        if library.CHANGES_FIRST.fullmatch(full):
            heap.change(arguments.first, given | heap.parts(given))
        elif full == "struct.pack_into":
            heap.change(given)
        elif full.startswith("numpy."):
            self._check_outputs(thing, arguments)
        every = full.partition(".")[0] not in library.CONTAINER_PACKAGES
        if library.SCALAR_RESULTS.fullmatch(full):
            self._given(given, site, every=every)
            return SCALARS
        is_new_array = type(thing).__name__ == "ufunc" or library.NEW_ARRAYS.fullmatch(full)
        is_copy = library.COPIES.fullmatch(full)
        if is_new_array or is_copy or full in library.PICKS:
            reached = self._given(given, site, every=every)
            kept = (value for name, value in arguments.named if name != "key" or full not in library.KEYED)
            held = heap.parts(given) | (reached - heap.reach(given)) | joined(kept)
            if full in library.PICKS:
                return held | (given if arguments.positional[1:] or arguments.spread else NOTHING)
            if full.endswith(("dict", "Dict")):  # They take pairs too.
                held |= heap.parts(held)
            held = frozenset(each for each in held if not (is_new_array and is_array(each)))
            kinds = {each.kind for each in given if each.kind and is_users_class(each.kind)}
            copies = [
                self.heap.made(site, kind, heap.reach(given) - given) for kind in kinds if "copy" in full
            ]
            result = only(heap.made(site, None, held), *copies)
            if full == "dataclasses.replace":
                result = joined(self._replaced(each, held, site) for each in arguments.first)
        else:
            result = self._anything(given, site, every=every)
        heap.made(site, None).is_consumed |= library.is_consumed(full)
        return result

    def _deep_copy(self, given: Value, site: Hashable) -> Value:
        """The result of `deepcopy`, which shares functions, classes, enums and what a user's hooks give."""
        reached = self.heap.reach(given)
        same = self._given(given, site, every=True) - reached
        same |= {
            each for each in reached if self._is_callback(each) or issubclass(each.kind or int, enum.Enum)
        }
        kinds = {each.kind for each in reached if each.kind and is_users_class(each.kind)}
        copies = frozenset(self.heap.made(site, kind) for kind in (None, *kinds))
        self.heap.change(copies, copies | same)
        return copies | same

    def _replaced(self, instance: Atom, held: Value, site: Hashable) -> Value:
        return self.call(self.class_of(instance), Arguments(spread=held), site)

    def _special_function(self, name: str, arguments: Arguments, site: Hashable) -> Value | None:
        if name in library.TYPE_TESTS:
            return SCALARS
        match name:
            case "builtins.type" if len(arguments.positional) == 1:
                return joined(map(self.class_of, arguments.first))
            case "builtins.slice":
                return only(SLICE)
            case "builtins.getattr" | "builtins.hasattr":
                found = self.attribute(arguments.first, "", site) | arguments.without_first().everything
                return found if name == "builtins.getattr" else SCALARS
            case "builtins.setattr" | "builtins.delattr":
                self.set_attribute(arguments.first, "", arguments.without_first().everything, site)
                return SCALARS
            case "builtins.len":
                self.special_methods(arguments.first, SCALARS)
                return SCALARS
            case "collections.defaultdict" if arguments == Arguments(arguments.positional[:1]):
                return only(
                    self.heap.made(site, None, self.call(arguments.first, Arguments(), (site, "value")))
                )
            case "builtins.map" | "builtins.filter" if arguments.positional:
                items = self._given(arguments.without_first().everything, site) | SCALARS
                results = self.call(arguments.first, Arguments(spread=items), (site, "item"))
                self.special_methods(results, SCALARS)
                made = self.heap.made(site, None, results if name == "builtins.map" else items)
                made.is_consumed = True
                return only(made)
            case "copy.deepcopy":
                return self._deep_copy(arguments.everything, site)
            case "decimal.getcontext":
                return self.heap.atoms([decimal.DefaultContext], "the decimal context")
            case "operator.attrgetter":
                return only(Member(self.heap.made(site, None), "attrgetter"))
        return None

    def _check_outputs(self, function: Any, arguments: Arguments) -> None:
        """Mark as changed any array that a NumPy function writes to, since it takes `out` by position too."""
        if not any(map(is_array, arguments.everything)):
            return
        first = getattr(function, "nin", None)
        if first is None:
            try:
                names = list(inspect.signature(function).parameters)
            except (TypeError, ValueError):
                names = ["", "", "out"]
            first = names.index("out") if "out" in names else None
        if first is not None:
            self.heap.change(
                frozenset(filter(is_array, arguments.spread.union(*arguments.positional[first:])))
            )

    def _method(self, owner: Atom, name: str, arguments: Arguments, site: Hashable) -> Value:
        heap, given = self.heap, arguments.everything
        if isinstance(owner, Shared) and isinstance(owner.first, type):
            return self._of_installed_class_called(owner, name, arguments, site)
        if name in library.METHODS_THAT_CHANGE_ARGUMENTS:
            heap.change(given if name == "pack_into" else arguments.first)
        if name == "attrgetter":
            return self._anything(given, site) | self.attribute(given, "", site)
        # Only texts translate, and what they give doesn't hold the table.
        if owner is SCALAR or (name == "translate" and owner.kind is None):
            if name == "format_map" or name == "translate" or "substitute" in name:
                check_not_growing(heap.reach(given))
            reached = self._given(given, site, every=name in ("format", "format_map"))
            if name in library.TEXT_METHODS:
                return SCALARS
            made = heap.made(site, None, reached - given)
            made.is_consumed |= "iter" in name or name == "scanner"
            return only(made, SCALAR)
        is_immutable = issubclass(owner.kind or object, _IMMUTABLE) and name not in _SETTERS
        is_function = isinstance(owner, Shared) and type(owner.first).__name__ == "ufunc"
        if not is_lasting(owner) or not (is_immutable or is_function or name in library.READING_METHODS):
            held = given if name in library.ADDING_METHODS else given | heap.parts(given)
            heap.change(only(owner), held | (heap.parts(held) if name in ("update", "__init__") else NOTHING))
        if (
            hasattr(getattr(sys.modules.get("numpy"), "ndarray", None), name)
            and owner.kind not in _CONTAINERS
        ):
            outputs = arguments.positional[2 if name == "clip" else 1 :]
            heap.change(frozenset(filter(is_array, joined(outputs))))
        if (
            name in library.ADDING_METHODS
            or name in library.PICKING_METHODS
            or name in library.COPYING_METHODS
        ):
            results = self.special_methods(heap.reach(given) | {owner}, given)
            held = heap.parts([owner]) | results | heap.parts(results)
            if name in library.COPYING_METHODS:
                held = frozenset(each for each in held | heap.parts(given) if not is_array(owner))
                return only(heap.made(site, None, held))
            return held | arguments.without_first().everything
        if name == "__getitem__":
            check_not_growing(only(owner))
        every = owner.kind is not None and is_users_class(owner.kind) and not name.startswith("__")
        reached = self._given(given | heap.parts([owner]), site) | self.special_methods(
            only(owner), given, every=every
        )
        is_number = is_array(owner) and name in library.SUMMARIZING_METHODS
        made = heap.made(site, None, NOTHING if is_number else reached)
        made.is_consumed |= "iter" in name or name in ("elements", "__reversed__")
        return only(made, SCALAR) if is_number else reached | {made, owner}

    def _of_installed_class_called(
        self, of_class: Shared, name: str, arguments: Arguments, site: Hashable
    ) -> Value:
        kind = of_class.first
        check_class(kind, of_class.label)
        thing = inspect.getattr_static(kind, name, None)
        if name == "__new__" or (name == "_make" and is_users_class(kind)):
            given = (arguments.without_first() if name == "__new__" else arguments).everything
            classes = [each.first for each in (*arguments.first, of_class) if isinstance(each, Shared)]
            made = [self.instance_of(each, site) for each in classes if isinstance(each, type)]
            self.heap.change(frozenset(made), given | self.heap.parts(given))
            return frozenset(made)
        if isinstance(thing, types.FunctionType | types.MethodDescriptorType | types.WrapperDescriptorType):
            owners = self.heap.as_data(arguments.first)
            members = frozenset(Member(owner, name) for owner in owners if _may_be(owner, kind))
            return self.call(members, arguments.without_first(), site)
        if name in ("__setattr__", "__delattr__"):
            self.heap.change(only(of_class))
        result = self._anything(arguments.everything, site)
        self.heap.made(site, None).is_consumed |= library.package_of(kind.__module__) == "itertools"
        return result | (only(self.instance_of(kind, site)) if is_users_class(kind) else NOTHING)


def _is_harmless_member(atom: Atom) -> bool:
    if not isinstance(atom, Member) or is_lasting(atom.owner) or atom.owner.kind is not None:
        return False
    return atom.name not in library.METHODS_THAT_CHANGE_ARGUMENTS and atom.name not in ("", "attrgetter")


def _may_be(atom: Atom, kind: type) -> bool:
    return atom.kind is None or issubclass(atom.kind, kind)


def _origin(thing: Any) -> tuple[str, str]:
    """The module and name of an installed function or class. A wrapper goes by its own, not its target's."""
    if isinstance(thing, types.FunctionType):
        module = thing.__globals__.get("__name__", "")
        is_generated = module.startswith(("pyarrow", "numpy"))
        return (thing.__module__, thing.__name__) if is_generated else (module, thing.__code__.co_qualname)
    if type(thing).__name__ == "ufunc":  # One that `frompyfunc` made hides a Python function.
        return "numpy" if getattr(sys.modules["numpy"], thing.__name__, None) is thing else "", thing.__name__
    if not isinstance(thing, CODE_CLASSES) and not is_installed_function(thing):
        return "", thing.__name__
    return getattr(thing, "__module__", None) or "", thing.__name__
