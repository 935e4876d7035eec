"""Pickles a user's object with the user's own modules by value, and notes how installed ones stand."""

import dis
import functools
import importlib
import importlib.util
import io
import marshal
import pickle
import sys
import threading
from collections.abc import Iterator
from itertools import chain
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from pelton.kernels.udf.origins import code_within, is_installed, is_installed_file, is_users_function

_by_value = threading.RLock()
_PLAIN = (bool, int, float, str)
_IMPORT = dis.opmap["IMPORT_NAME"]


class Pickled(NamedTuple):
    """A pickle whose `content` has the object, then the user's modules that its code imports, and then None.

    `constants` has those of each installed module that it uses, which a worker takes over.
    """

    content: bytes
    has_modules: bool
    constants: dict[str, dict[str, Any]]


def pickled(value: object) -> Pickled:
    import cloudpickle

    from pelton.kernels.udf.python.state.library import is_listed

    registered: list[ModuleType] = []
    imported: dict[str, ModuleType] = {}
    installed: set[str] = set()

    def note(name: str) -> bool:
        """Arrange for a module to be sent by value if it is the user's, and return whether it is."""
        if is_installed(name):
            installed.add(name)
            return False
        if name in sys.modules and name not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(sys.modules[name])
            registered.append(sys.modules[name])
        return True

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, part: Any) -> Any:
            if isinstance(part, CodeType):  # cloudpickle would drop the file's name, which tracebacks need.
                return marshal.loads, (marshal.dumps(part),)
            if isinstance(part, ModuleType):
                note(part.__name__)
            elif isinstance(part, functools._lru_cache_wrapper) and note(part.__module__ or ""):
                return _cached, (part.__wrapped__, part.cache_parameters())
            elif isinstance(part, FunctionType | type) and note(part.__module__ or ""):
                for name in _imported_by(part) if isinstance(part, FunctionType) else ():
                    imported.update({name: sys.modules[name]} if note(name) else {})
            return super().reducer_override(part)

    file = io.BytesIO()
    with _by_value:
        try:
            pickler, sent = Pickler(file, pickle.HIGHEST_PROTOCOL), set[str]()
            pickler.dump(value)
            while waiting := imported.keys() - sent:
                sent |= waiting
                pickler.dump({name: imported[name] for name in waiting})
            pickler.dump(None)
        finally:
            for module in registered:
                cloudpickle.unregister_pickle_by_value(module)
    noted = [name for name in installed if is_listed(name) and name in sys.modules and name != "builtins"]
    return Pickled(file.getvalue(), bool(imported), {name: _constants(sys.modules[name]) for name in noted})


def unpickled(sent: Pickled, *, adopts: bool) -> tuple[Any, dict[str, ModuleType]]:
    """The object, and the modules that its code is to find when it imports them."""
    unpickler, modules = pickle.Unpickler(io.BytesIO(sent.content)), {}
    value = unpickler.load()
    while (more := unpickler.load()) is not None:
        modules.update(more)
    for name, wanted in sent.constants.items() if adopts else ():
        _adopt(importlib.import_module(name), wanted)
    return value, modules


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _constants(module: ModuleType) -> dict[str, Any]:
    """A module's public numbers, texts and lists of them, and the origins of its functions."""
    found: dict[str, Any] = {}
    for name, value in list(vars(module).items()):
        kind = type(value)
        if is_users_function(value):
            raise pickle.PicklingError(f"the program has replaced {module.__name__}.{name}")
        if name[0] != "_" and (kind in _PLAIN or (kind is list and all(type(v) in _PLAIN for v in value))):
            found[name] = value
        elif name[0] != "_" and kind in (FunctionType, BuiltinFunctionType):
            found[name] = value.__module__, value.__qualname__
    return found


def _adopt(module: ModuleType, wanted: dict[str, Any]) -> None:
    """Give a module the caller's constants. Even an import can change them, as Dask's does `urllib`'s."""
    own = _constants(module)
    for name, value in wanted.items():
        if type(value) is not tuple:
            setattr(module, name, value)
        elif own.get(name) != value:
            raise ImportError(f"the program has replaced {module.__name__}.{name}")


def _imported_by(function: FunctionType) -> Iterator[str]:
    """The loaded modules that the function's `import` statements name, with their packages."""
    for name, level, members in chain.from_iterable(map(_imports_in, code_within(function.__code__))):
        whole = importlib.util.resolve_name("." * level + name, function.__globals__.get("__package__"))
        parts = whole.split(".")
        if whole not in sys.modules and _is_users_to_import(parts[0]):
            raise pickle.PicklingError(f"it imports {whole}, which the program has yet to load")
        names = [".".join(parts[: at + 1]) for at in range(len(parts))] + [f"{whole}.{m}" for m in members]
        yield from (each for each in names if each in sys.modules)


def _is_users_to_import(package: str) -> bool:
    if package in sys.modules:
        return not is_installed(package)
    spec = importlib.util.find_spec(package)
    if spec is None:
        return False
    paths = [spec.origin] if spec.origin and spec.has_location else spec.submodule_search_locations or ()
    return not all(map(is_installed_file, paths))


def _imports_in(code: CodeType) -> Iterator[tuple[str, int, tuple[str, ...]]]:
    """Each import's module, its number of leading dots, and the names that it takes from the module."""
    if _IMPORT in code.co_code[::2]:
        steps = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
        for at, step in enumerate(steps):
            if step.opcode == _IMPORT:
                yield step.argval, steps[at - 2].argval, steps[at - 1].argval or ()
