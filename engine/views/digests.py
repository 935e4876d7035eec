"""Digests of Python's values, which are the same in any process, and differ if anything in the value does.

A partial result's digest of a function (`code_digests.py`) outlasts releases and leaves lookups out. Here a
needless difference only costs time, and one that is missed is a wrong answer. So everything counts.
"""

import copyreg
import dataclasses
import dis
import hashlib
import importlib
import sys
from collections.abc import Iterator
from enum import Enum
from functools import cached_property
from types import BuiltinFunctionType, CodeType, FunctionType, MappingProxyType, MethodType, ModuleType

from pelton.kernels.udf.origins import code_within, is_installed, is_users_function
from pelton.kernels.udf.python.state.library import CLOCKS
from pelton.partials.code_digests import read_by
from pelton.planner.errors import NoPartialError
from pelton.planner.types import SqlType

_PLAIN = frozenset([type(None), bool, float, complex, str, SqlType, range])
_READS_CLOCK = "it reads the clock"
_ATTRIBUTE_STEPS = ("LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM")
# What Python notes of a class, and which changes nothing that it does.
_CLASS_NOTES = frozenset(
    "__dict__ __weakref__ __doc__ __module__ __annotations__ __annotate_func__ __annotations_cache__ "  # noqa: SIM905
    "__firstlineno__ __static_attributes__ __slotnames__ __dataclass_fields__ __dataclass_params__ "
    "__orig_bases__ __parameters__ _abc_impl".split()
)


class Digests:
    """Digests values. Each is looked at once, so none may change meanwhile."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[object, str]] = {}
        self._depth = 0
        # The modules that have been met, and the attributes that the user's code takes of anything.
        self._modules: dict[str, ModuleType] = {}
        self._attributes: set[str] = set()

    def of_code(self, value: object) -> str:
        """Digest a value with all that its code may take from modules, however it comes by them."""
        own, taken = self.of(value), dict[str, str]()
        while found := {
            full: (module, name)
            for title, module in sorted(self._modules.items())
            for name in sorted(self._attributes & vars(module).keys())
            if (full := f"{title}.{name}") not in taken
        }:
            for full, (module, name) in found.items():
                _check_no_clock(full)
                taken[full] = "" if is_installed(module.__name__) else self.of(vars(module)[name])
        if "utcnow" in self._attributes:
            raise NoPartialError(_READS_CLOCK)
        return self.of((own, taken))

    def of(self, value: object) -> str:
        """Return the digest, or raise a NoPartialError for a value that can't be looked into."""
        if type(value) in _PLAIN:
            return ascii(value)
        if type(value) is int:
            return hex(value)
        if id(value) not in self._known:
            self._known[id(value)] = value, f"cycle to {self._depth}"
            self._depth += 1
            try:
                parts = self._parts(value)
                content = parts if isinstance(parts, bytes) else ",".join(map(self.of, parts)).encode()
            finally:
                self._depth -= 1
            digest = hashlib.sha256(f"{type(value).__qualname__}:".encode() + content)
            self._known[id(value)] = value, digest.hexdigest()[:32]
        return self._known[id(value)][1]

    def _parts(self, value: object) -> bytes | list[object]:
        """Return the value's bytes, or the values that it is made of."""
        match value:
            case bytes():
                return value
            case tuple() | list() if type(value) in (tuple, list):
                return list(value)
            case dict() | MappingProxyType() if type(value) in (dict, MappingProxyType):
                return [*value, *value.values()]
            case set() | frozenset():
                return list(sorted(map(self.of, value)))  # noqa: C413
            case CodeType():
                shape = value.co_argcount, value.co_posonlyargcount, value.co_kwonlyargcount, value.co_flags
                names = value.co_names, value.co_varnames, value.co_freevars
                return [value.co_code, value.co_exceptiontable, value.co_consts, shape, names]
            case FunctionType() if is_users_function(value):
                return self._function(value)
            case FunctionType():  # A library's decorator or factory holds what it was given.
                cells = [cell.cell_contents for cell in value.__closure__ or ()]
                return [_installed(value), *(cells if "<locals>" in value.__code__.co_qualname else ())]
            case MethodType():
                return [value.__func__, value.__self__]
            case BuiltinFunctionType():
                _check_no_clock(f"{value.__module__}.{value.__name__}")
                return [value.__name__, value.__self__]
            case ModuleType():
                self._modules[value.__name__] = value
                return [value.__name__, vars(value).get("__version__")]
            case type() if is_installed(value.__module__):
                return [_installed(value)]
            case type():
                own = sorted((name, each) for name, each in vars(value).items() if name not in _CLASS_NOTES)
                return [value.__qualname__, value.__bases__, *own]
            case Enum():
                return [type(value), value.name, value.value]
            case staticmethod() | classmethod():
                return [value.__func__]
            case property():
                return [value.fget]
            case cached_property():
                return [value.func]
        return self._object(value)

    def _function(self, function: FunctionType) -> list[object]:
        steps = [step for code in code_within(function.__code__) for step in dis.get_instructions(code)]
        self._attributes.update(step.argval for step in steps if step.opname in _ATTRIBUTE_STEPS)
        imported = [_imported(step.argval) for step in steps if step.opname == "IMPORT_NAME"]
        own = function.__code__, function.__defaults__, function.__kwdefaults__, vars(function)
        return [*own, imported, *sorted(read_by(function).items())]

    def _object(self, value: object) -> list[object]:
        kind = type(value)
        if kind.__module__.startswith("pelton.") and dataclasses.is_dataclass(value):
            return [getattr(value, each.name) for each in dataclasses.fields(value)]
        if is_installed(kind.__module__) and (wrapped := getattr(value, "__dict__", {}).get("__wrapped__")):
            return [kind, wrapped]  # It is a cache or a compiler.
        try:
            reduce = copyreg.dispatch_table.get(kind)
            reduced = reduce(value) if reduce else value.__reduce_ex__(4)
        except Exception:  # A user's object can fail in any way.
            raise NoPartialError(f"it reads a {kind.__name__}, whose changes can't be seen") from None
        parts = [reduced] if isinstance(reduced, str) else reduced
        return [kind, *(list(part) if isinstance(part, Iterator) else part for part in parts)]


def _installed(value: type | FunctionType) -> tuple[str, str, object]:
    package = sys.modules.get((value.__module__ or "").partition(".")[0])
    return value.__module__, value.__qualname__, package and vars(package).get("__version__")


def _check_no_clock(name: str) -> None:
    if CLOCKS.fullmatch(name):
        raise NoPartialError(_READS_CLOCK)


def _imported(name: str) -> ModuleType:
    """Find a module that a function imports for itself."""
    try:
        return importlib.import_module(name)
    except (ImportError, ValueError):
        raise NoPartialError(f'it imports "{name}", whose changes can\'t be seen') from None
