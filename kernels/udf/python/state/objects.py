"""What attributes, operators and calls do to abstract values, wherever they lead into the user's own code."""

import collections
import enum
import functools
import inspect
import sys
import types
from collections.abc import Hashable, Iterator
from typing import Any

from pelton.kernels.compiler.dispatchers import is_dispatcher
from pelton.kernels.udf.origins import is_installed, is_users_function
from pelton.kernels.udf.python.state import library
from pelton.kernels.udf.python.state.frames import Frame
from pelton.kernels.udf.python.state.heap import (
    Heap,
    attributes_of,
    check_class,
    is_array,
    is_installed_function,
    is_users_class,
)
from pelton.kernels.udf.python.state.values import (
    NOTHING,
    SCALAR,
    SCALARS,
    SLICE,
    Arguments,
    Atom,
    BoundMethod,
    Made,
    Member,
    Shared,
    StateError,
    Super,
    Value,
    is_lasting,
    joined,
    only,
)


def _special(names: str) -> frozenset[str]:
    return frozenset(f"__{name}__" for name in names.split())


_NEVER_IMPLICIT = _special(
    "init new post_init init_subclass set_name setstate getstate call annotate_func replace"
)
_IN_PLACE = _special("iadd isub imul itruediv ifloordiv imod ipow iand ior ixor ilshift irshift imatmul")
_CHANGING = _IN_PLACE | _special("setattr delattr setitem delitem del")
_GIVE_SCALARS = _special("eq ne lt le gt ge hash repr str format bool len contains int float index")
_FIELDS = (types.MemberDescriptorType, types.GetSetDescriptorType, type(collections.namedtuple("T", "f").f))  # type: ignore[attr-defined]
_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def _is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def _is_class(atom: Atom) -> bool:
    return isinstance(atom, Shared) and issubclass(atom.kind, type)


def _users_ancestors(kind: type | None) -> tuple[type, ...]:
    return tuple(filter(is_users_class, kind.__mro__)) if kind else ()


class Objects:
    """Applies attributes, operators and calls to abstract values. A subclass handles installed code."""

    def __init__(self) -> None:
        self.heap = Heap()
        self.raised = self.heap.made("raised", None)
        self._results: dict[Hashable, Value] = {}
        self._visited: set[Hashable] = set()
        self._waiting: list[tuple[Atom, str, Made, Made]] = []

    def call_installed(self, callee: Atom, arguments: Arguments, site: Hashable) -> Value:
        raise NotImplementedError

    # Attributes

    def attribute(self, owners: Value, name: str, site: Hashable) -> Value:
        """What reading an attribute may give. An empty `name` stands for any attribute at all."""
        if library.OUTWARD_METHODS.fullmatch(name) and not all(self._defines(o, name) for o in owners):
            raise StateError(f"it uses {name}, which may have an effect")
        self.heap.spend(len(owners))
        self.heap.reads_clock |= name in library.CLOCK_METHODS
        self.heap.needs_isolation |= name in library.MATCHING
        self.heap.reads_surroundings |= name in library.LOCAL_TIME_METHODS
        return joined(self._attribute(each, name, site) for each in self.heap.as_data(owners))

    @staticmethod
    def _defines(owner: Atom, name: str) -> bool:
        held = attributes_of(owner.first) if isinstance(owner, Shared) else getattr(owner, "fields", {})
        is_own = name in held or any(name in vars(kind) for kind in _users_ancestors(owner.kind))
        return is_own and not _is_special(name)

    def _attribute(self, owner: Atom, name: str, site: Hashable) -> Value:
        if isinstance(owner, Super):
            return self._inherited(owner.owner, name, site)
        if isinstance(owner, BoundMethod):
            return self._attribute(owner.function, name, site)
        if not name and (names := self._names_of(owner)) is not None:
            inherited = [Member(owner, name)] * (
                not isinstance(owner, Shared) or _inherits_methods(owner.kind)
            )
            return joined([inherited, *(self._attribute(owner, each, site) for each in names)])
        if not name and isinstance(owner, Shared):
            return only(Member(owner, name))
        if name == "__class__":
            return self.class_of(owner)
        if isinstance(owner, Shared):
            self.heap.names.add(name)
            if issubclass(owner.kind, types.ModuleType):
                return self._of_module(owner.first, name)
            if _is_class(owner):
                return self._of_class(owner, name, site)
        elif not isinstance(owner, Made) or not _users_ancestors(owner.kind):
            return only(Member(owner if isinstance(owner, Made) else SCALAR, name))
        return self._of_instance(owner, name, site)

    def class_of(self, atom: Atom) -> Value:
        kind = atom.kind
        return self.heap.atoms([kind], kind.__name__) if kind else SCALARS

    def _names_of(self, owner: Atom) -> set[str] | None:
        """The attributes that the user gave it, or None if it is of an installed class."""
        kinds = _users_ancestors(
            owner.first if isinstance(owner, Shared) and _is_class(owner) else owner.kind
        )
        names = {name for kind in kinds for name in vars(kind)}
        if isinstance(owner, Shared):
            names.update(*map(attributes_of, owner.objects))
        elif isinstance(owner, Made) and kinds:
            names.update(owner.fields.keys() - {""}, ["?"])
        return {name for name in names if not name.startswith(("__", "_abc_"))} or None

    def _of_module(self, module: types.ModuleType, name: str) -> Value:
        label = f"{module.__name__}.{name}"
        if name == "__dict__":
            raise StateError(f"it uses {label}, which may have state")
        if not is_installed(module.__name__):
            if name not in vars(module) and "__getattr__" in vars(module):
                raise StateError(f"it uses {label}, which may have state")
            return self.heap.atoms([vars(module)[name]], label) if name in vars(module) else NOTHING
        is_known = library.is_listed(module.__name__) or module.__name__ in sys.stdlib_module_names
        thing = getattr(module, name, None) if is_known else vars(module).get(name)
        value = self.heap.atoms([thing], label)
        if isinstance(thing, types.ModuleType):
            return value
        # A worker imports the module for itself, and would miss what the program has put there.
        is_own = is_users_function(thing) or _users_ancestors(
            thing if isinstance(thing, type) else type(thing)
        )
        is_constant = library.is_listed(module.__name__) or (is_known and library.is_constant(name))
        if is_own or not (callable(thing) or is_constant or name in ("environ", "NA", "NaT")):
            raise StateError(f"it uses {label}, which a worker may not have as it is here")
        return value

    def _of_class(self, owner: Shared, name: str, site: Hashable) -> Value:
        kind = owner.first
        if isinstance(kind, enum.EnumType) and name in vars(kind)["_member_map_"]:
            return self.heap.atoms([vars(kind)["_member_map_"][name]], f"{owner.label}.{name}")
        home = next((ancestor for ancestor in kind.__mro__ if name in vars(ancestor)), None)
        if home is None or name in ("__name__", "__qualname__", "__dict__"):
            return self._of_instance(owner, name, site)
        return self._bound(home, name, None, owner, site)

    def _of_instance(self, owner: Shared | Made, name: str, site: Hashable) -> Value:
        assert owner.kind
        home = next((ancestor for ancestor in owner.kind.__mro__ if name in vars(ancestor)), None)
        is_own = isinstance(owner, Made) and name in owner.own_names
        if home and is_own and not inspect.isdatadescriptor(vars(home)[name]):
            home = None
        found = self._bound(home, name, owner, None, site) if home else NOTHING
        if isinstance(owner, Shared):
            held = [own[name] for own in map(attributes_of, owner.objects) if name in own]
            found |= self.heap.atoms(held, f"{owner.label}.{name}") if held else NOTHING
        elif home is None or not callable(vars(home)[name]) or name in owner.fields:
            own = joined([owner.fields.get(name, ()), owner.fields[""]])
            found |= self.heap.kept(own, owner.kept_by) if owner.kept_by else own
        for hook in ("__getattribute__", *["__getattr__"] * (home is None)):
            found |= self._call_method(owner, hook, Arguments((SCALARS,)), site)
        return found

    def _inherited(self, owner: Atom, name: str, site: Hashable) -> Value:
        """What `super()` may find: every ancestor's definition, since any of them may be the next."""
        of_class = owner if isinstance(owner, Shared) and _is_class(owner) else None
        kinds = (of_class.first.__mro__ if of_class else ()), (owner.kind.__mro__ if owner.kind else ())
        found = [self._bound(k, name, None, of_class, site) for k in kinds[0] if name in vars(k)]
        if not found and isinstance(owner, Shared | Made):
            found = [self._bound(k, name, owner, None, site) for k in kinds[1] if name in vars(k)]
        return joined(found)

    def _bound(
        self, home: type, name: str, instance: Shared | Made | None, of_class: Shared | None, site: Hashable
    ) -> Value:
        """What the class `home` has under that name, as it is read from an instance or else from a class."""
        thing, label, atoms = vars(home)[name], f"{home.__name__}.{name}", self.heap.atoms
        owner = instance or of_class
        assert owner
        if isinstance(thing, _FIELDS) or (not is_users_class(home) and inspect.isdatadescriptor(thing)):
            return self._field(instance, name, thing) if instance else SCALARS
        inner = getattr(thing, "__func__", thing) if isinstance(thing, staticmethod | classmethod) else thing
        is_inherited = not is_users_class(home) or (
            type(inner) is types.FunctionType and "." in inner.__qualname__ and not is_users_function(inner)
            and not is_users_function(getattr(inner, "__wrapped__", None))
        )  # fmt: skip
        if is_inherited and (callable(inner) or not is_users_class(home)):
            if is_users_function(inner) or not callable(inner):
                return self._of_installed_class(thing, label)
            return only(Member(owner, name))
        if isinstance(thing, staticmethod):
            return atoms([inner], label)
        if isinstance(thing, classmethod):
            classes = only(of_class) if of_class else self.class_of(owner)
            return frozenset(BoundMethod(f, kind) for f in atoms([inner], label) for kind in classes)
        if isinstance(thing, property | functools.cached_property):
            getter = thing.fget if isinstance(thing, property) else thing.func
            result = (
                self.call(atoms([getter], label), Arguments((only(owner),)), site) if instance else SCALARS
            )
            is_kept = isinstance(thing, functools.cached_property) and is_lasting(owner)
            return self.heap.kept(result, label) if is_kept else result
        value = atoms([thing], label)
        if not hasattr(type(thing), "__get__"):
            return value
        if _users_ancestors(type(thing)):
            return joined(self._call_method(v, "__get__", Arguments(spread=only(owner)), site) for v in value)
        if not callable(thing):
            raise StateError(f"it uses {label}, which may have state")
        return frozenset(BoundMethod(each, instance) for each in value) if instance else value

    def _of_installed_class(self, thing: Any, label: str) -> Value:
        if is_users_function(thing):
            raise StateError(f"it uses {label}, which a worker may not have as it is here")
        return self.heap.atoms([thing], label)

    def _field(self, owner: Shared | Made, name: str, descriptor: Any) -> Value:
        if name == "__dict__":
            return only(Member(owner, name)) | (
                self.heap.parts([owner]) if isinstance(owner, Made) else NOTHING
            )
        if isinstance(owner, Made):
            return SCALARS
        held = []
        for each in owner.objects:
            try:
                held.append(descriptor.__get__(each, owner.kind))
            except AttributeError:
                continue
        is_view = is_array(owner) and name not in ("shape", "size", "ndim", "dtype", "itemsize", "nbytes")
        return only(owner) if is_view else self.heap.atoms(held, f"{owner.label}.{name}")

    def set_attribute(self, owners: Value, name: str, value: Value, site: Hashable) -> None:
        self.heap.change(owners, value, name)
        for owner in owners:
            for hook in ("__setattr__", "__delattr__"):
                self._call_method(owner, hook, Arguments((SCALARS, value)), site)
            for kind in _users_ancestors(owner.kind):
                for thing in (
                    [vars(kind)[name]] if name in vars(kind) else vars(kind).values() if not name else ()
                ):
                    if isinstance(thing, property):
                        setters = self.heap.atoms([thing.fset, thing.fdel], name) - SCALARS
                        self.call(setters, Arguments((only(owner), value)), site)
                    elif _users_ancestors(type(thing)) and hasattr(type(thing), "__set__"):
                        for descriptor in self.heap.atoms([thing], name):
                            self._call_method(descriptor, "__set__", Arguments((only(owner), value)), site)

    # Operators

    def _call_method(self, owner: Atom, name: str, arguments: Arguments, site: Hashable) -> Value:
        """Call the method if the user wrote it."""
        home = next((kind for kind in _users_ancestors(owner.kind) if name in vars(kind)), None)
        if home is None or not isinstance(owner, Shared | Made):
            return NOTHING
        methods = self._bound(home, name, owner, None, site)
        return self.call(frozenset(m for m in methods if not isinstance(m, Member)), arguments, site)

    def special_methods(self, subjects: Value, others: Value, *, every: bool = False) -> Value:
        """Call all the methods that Python may call unasked, or `every` method. Returns all their results."""
        results = NOTHING
        self.heap.spend(len(subjects))
        for subject in subjects:
            for name in self._implicit_names(subject, every):
                results |= self._implicitly(subject, name, others)
        return results

    def _implicitly(self, subject: Atom, name: str, others: Value) -> Value:
        """Queue an implicit call. All those of one method count as one, or there would be no end."""
        key = subject, name
        passed, returned = self.heap.made(key, list, others | SCALARS), self.heap.made(key, tuple)
        if key not in self._visited:
            self._visited.add(key)
            self._waiting.append((subject, name, passed, returned))
        return SCALARS if name in _GIVE_SCALARS else frozenset(returned.fields[""])

    def finish_pass(self) -> None:
        """Make the calls that were put off, and forget what has been visited."""
        while self._waiting:
            subject, name, passed, returned = self._waiting.pop()
            arguments = Arguments(spread=frozenset(passed.fields[""]))
            self.heap.store(returned, self._call_method(subject, name, arguments, (subject, name)))
        self._visited.clear()

    @staticmethod
    def _implicit_names(subject: Atom, every: bool) -> Iterator[str]:
        for kind in _users_ancestors(subject.kind):
            for name, thing in vars(kind).items():
                is_method = callable(thing) or isinstance(thing, classmethod)
                if (
                    name in _NEVER_IMPLICIT
                    or (is_lasting(subject) and name in _CHANGING)
                    or isinstance(thing, type)
                ):
                    continue
                if name in _GIVE_SCALARS and _is_from_dataclasses(thing):
                    continue  # It only passes the call on to the fields, which are taken in their turn.
                is_property = isinstance(thing, property | functools.cached_property)
                if (is_method and (_is_special(name) or name == "keys")) or (
                    every and (is_method or is_property)
                ):
                    yield name

    def item(self, owners: Value, index: Value, site: Hashable, key: str | None = None) -> Value:
        """What indexing may give. A literal `key` picks one value of a dict, whatever its others are."""
        heap = self.heap
        indexes = heap.reach(index)
        results = self.special_methods(owners | indexes, index)
        for owner in heap.as_data(owners):
            check_not_growing(only(owner))
            if key is not None and isinstance(owner, Shared) and owner.kind is dict:
                results |= heap.atoms([each[key] for each in owner.objects if key in each], owner.label)
                continue
            parts = heap.parts([owner])
            if is_array(owner):
                assert isinstance(owner, Shared)
                depths = {getattr(each, "length", 0) if each.kind is tuple else 1 for each in index}
                is_element = {each.ndim for each in owner.objects} == depths and owner not in parts
                is_number = is_element and not any(each.dtype.hasobject for each in owner.objects)
                results |= only(owner) if SLICE in indexes else SCALARS if is_number else NOTHING
                results |= only(heap.made(site, None)) if is_number else heap.reach(parts)
            else:
                results |= parts | ({heap.made(site, list, parts)} if SLICE in indexes else NOTHING)
        return results

    def combined(self, operands: Value, site: Hashable) -> Value:
        """The result of an operator, which is a new object unless the user's class says otherwise."""
        reached = self.heap.reach(operands)
        results = self.special_methods(reached, reached)
        held = self.heap.parts(each for each in operands if not is_array(each) or each.first.dtype.hasobject)  # type: ignore[attr-defined]
        # A sum of counters or of flags is of the class of its operands.
        kinds = {each.kind for each in operands if each.kind and _users_ancestors(each.kind)}
        instances = [self.heap.made("combined", kind, held) for kind in kinds if _inherits_methods(kind)]
        return results.union([self.heap.made(site, None, held)], instances)

    def updated(self, target: Value, operand: Value, site: Hashable) -> Value:
        changed = frozenset(
            each
            for each in self.heap.as_data(target)
            if not each.kind or any(hasattr(each.kind, name) for name in _IN_PLACE)
        )
        # What a cache keeps is mostly a number or a text, but its class isn't known.
        self.heap.change(changed, self.heap.parts(operand) | self.special_methods(operand, SCALARS))
        return changed | self.combined(target | operand, site)

    # Calls

    def call(self, callees: Value, arguments: Arguments, site: Hashable) -> Value:
        return joined(self._remembered(callee, arguments, site) for callee in callees)

    def _remembered(self, callee: Atom, arguments: Arguments, site: Hashable) -> Value:
        """Follow a call once in each pass. One that recurses takes its result from the pass before."""
        key = callee, arguments, None if callee.kind is types.FunctionType and _has_body(callee) else site
        if key not in self._visited:
            self._visited.add(key)
            self.heap.spend(10 + len(arguments.everything))
            before = self._results.get(key)
            self._results[key] = result = self._call(callee, arguments, site) | (before or NOTHING)
            self.heap.version += ("recursed", key) in self._visited and result != before
        else:
            self._visited.add(("recursed", key))
        return self._results.get(key, NOTHING)

    def _call(self, callee: Atom, arguments: Arguments, site: Hashable) -> Value:
        if isinstance(callee, BoundMethod):
            return self.call(only(callee.function), arguments.after(only(callee.owner)), site)
        if callee.kind is types.FunctionType and _has_body(callee):
            assert isinstance(callee, Shared | Made)
            return self._run(callee, arguments)
        if any("__call__" in vars(kind) for kind in _users_ancestors(callee.kind)):
            result = self._call_method(callee, "__call__", arguments, site)
            return result | self.construct(callee, arguments, site) if _is_class(callee) else result
        if not isinstance(callee, Shared):
            return self.call_installed(callee, arguments, site)
        thing, label, atoms = callee.first, callee.label, self.heap.atoms
        if _is_class(callee) and is_users_class(thing):
            return self.construct(callee, arguments, site)
        if isinstance(thing, functools._lru_cache_wrapper):
            self.special_methods(self.heap.reach(arguments.everything), arguments.everything)
            return self.heap.kept(self.call(atoms([thing.__wrapped__], label), arguments, site), label)
        if isinstance(thing, functools.partial):
            named = tuple((name, atoms([value], label)) for name, value in thing.keywords.items())
            given = arguments.after(*(atoms([value], label) for value in thing.args))
            return self.call(atoms([thing.func], label), given._replace(named=named + given.named), site)
        if is_dispatcher(callee.kind):
            return self.call(atoms([thing.py_func], label), arguments, site)
        if callee.kind is types.FunctionType and thing.__code__.co_qualname.startswith("singledispatch."):
            return self.call(atoms(list(thing.registry.values()), label), arguments, site)
        if callee.kind is types.FunctionType and "recursive_repr." in thing.__code__.co_qualname:
            return self.call(atoms([thing.__wrapped__], label), arguments, site)
        is_callable = callable(thing) or is_installed_function(thing)
        return self.call_installed(callee, arguments, site) if is_callable else NOTHING

    def construct(self, of_class: Atom, arguments: Arguments, site: Hashable) -> Value:
        assert isinstance(of_class, Shared)
        kind = of_class.first
        check_class(kind, of_class.label)
        if isinstance(kind, enum.EnumType):
            missing = self.attribute(only(of_class), "_missing_", site)
            own = frozenset(each for each in missing if isinstance(each, BoundMethod))
            return self.heap.parts([of_class]) | self.call(own, arguments, site)
        made = self.instance_of(kind, site)
        instances = only(made)
        for name in ("__new__", "__init__"):
            home = next(ancestor for ancestor in kind.__mro__ if name in vars(ancestor))
            thing = getattr(vars(home)[name], "__func__", vars(home)[name])
            if is_users_function(thing):
                first = instances if name == "__init__" else only(of_class)
                result = self.call(self.heap.atoms([thing], name), arguments.after(first), site)
                instances |= result if name == "__new__" else NOTHING
            elif home is not object:
                self.call_installed(Member(made, name), arguments, site)
        self._call_method(made, "__del__", Arguments(), site)
        return instances

    def instance_of(self, kind: type, site: Hashable) -> Made:
        made = self.heap.made(site, kind)
        names = (f"{library.package_of(base.__module__)}.{base.__name__}" for base in kind.__mro__)
        made.is_consumed = any(map(library.is_consumed, names))
        return made

    def _run(self, function: Shared | Made, arguments: Arguments) -> Value:
        heap = self.heap
        if isinstance(function, Shared):
            real = function.first
            code, namespace = real.__code__, real.__globals__
            cells = zip(code.co_freevars, real.__closure__ or (), strict=True)
            variables = {name: only(heap.cell(cell, name)) for name, cell in cells}
            names = reversed(code.co_varnames[: code.co_argcount])
            given = dict(zip(names, reversed(real.__defaults__ or ()), strict=False)) | (
                real.__kwdefaults__ or {}
            )
            defaults = {name: heap.atoms([value], name) for name, value in given.items()}
        else:
            code, namespace = function.code, function.namespace
            closure, any_default = frozenset(function.fields["cells"]), frozenset(function.fields["defaults"])
            if function.kept_by:
                closure, any_default = (heap.kept(each, function.kept_by) for each in (closure, any_default))
            variables = {
                name: frozenset(cell for cell in closure if getattr(cell, "label", "") == name)
                for name in code.co_freevars
            }
            defaults = dict.fromkeys(code.co_varnames, any_default)
        result = Frame(self, code, namespace).run(variables | self._parameters(code, arguments, defaults))
        if not code.co_flags & _SUSPENDS:
            return result
        generator = heap.made(id(code), None, result)
        generator.is_consumed = True
        return only(generator)

    def _parameters(
        self, code: types.CodeType, arguments: Arguments, defaults: dict[str, Value]
    ) -> dict[str, Value]:
        count = code.co_argcount + code.co_kwonlyargcount
        names, rest = code.co_varnames[:count], iter(code.co_varnames[count:])
        values = {name: arguments.spread | defaults.get(name, NOTHING) for name in names}
        for name, value in arguments.named:
            if name in values:
                values[name] |= value
        values.update(zip(names[: code.co_argcount], arguments.positional, strict=False))
        if code.co_flags & inspect.CO_VARARGS:
            extra = arguments.spread.union(*arguments.positional[code.co_argcount :])
            values[next(rest)] = only(self.heap.made(id(code), tuple, extra))
        if code.co_flags & inspect.CO_VARKEYWORDS:
            extra = arguments.spread.union(*(value for _, value in arguments.named))
            values[next(rest)] = only(self.heap.made(id(code), dict, extra))
        return values


def _is_from_dataclasses(method: Any) -> bool:
    function = getattr(method, "__wrapped__", method) if type(method) is types.FunctionType else None
    return type(function) is types.FunctionType and function.__code__.co_qualname.startswith("__create_fn__.")


def _inherits_methods(kind: type) -> bool:
    bases = (base for base in kind.__mro__ if not is_users_class(base))
    return not issubclass(kind, types.ModuleType | type) and any(
        name[0] != "_" for b in bases for name in vars(b)
    )


def _has_body(function: Atom) -> bool:
    return not isinstance(function, Shared) or is_users_function(function.first)


def check_not_growing(value: Value) -> None:
    for atom in value:
        if isinstance(atom, Shared) and issubclass(atom.kind, collections.defaultdict):
            raise StateError(f"it uses {atom.label} (defaultdict), which grows as it is read")
