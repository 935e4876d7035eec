"""Takes a user's object to worker processes, as it is when the query starts.

Pickle sends a module's functions by name, and a worker that imported the module afresh would miss what the
program has changed in it since. So all that isn't installed as a package goes by value.
"""

import decimal
import functools
import io
import marshal
import os
import pickle
import site
import sys
import sysconfig
import threading
from collections import OrderedDict
from functools import cache, cached_property
from types import CodeType, FunctionType, ModuleType
from typing import Any

from pelton.kernels.python.surroundings import Surroundings, caller_decimals
from pelton.planner.errors import OperationalError

_by_value = threading.RLock()
# A query may have several jobs, and a model or a session that its function sets up should serve them all.
_loaded: OrderedDict[bytes, Any] = OrderedDict()
_MOST_LOADED = 8


class UnloadableError(OperationalError):
    """A worker could not rebuild what it was sent."""


class Shipment:
    """One that `stays` is never sent."""

    def __init__(self, value: object, *, stays: bool = False) -> None:
        # A cluster's worker serves many programs, so a count would not tell their shipments apart.
        self.value, self.token, self._stays = value, os.urandom(16), stays
        self._decimals = caller_decimals.get(decimal.getcontext())

    def opened(self) -> Any:
        """The value, to be run in this thread and context."""
        decimal.setcontext(self._decimals)
        return self.value

    @cached_property
    def _pickled(self) -> bytes | str:
        if self._stays:
            return "it is remote"
        try:
            return _dumps(self.value)
        except Exception as error:
            return str(error) or type(error).__name__

    @property
    def obstacle(self) -> str:
        """Why it can't be sent, or nothing."""
        return self._pickled if isinstance(self._pickled, str) else ""

    def __reduce__(self) -> tuple[object, tuple[object, ...]]:
        return self.reduced(Surroundings.here())

    def reduced(self, surroundings: Surroundings | None) -> tuple[object, tuple[object, ...]]:
        return _Arrived, (self.token, b"" if self.obstacle else self._pickled, self._decimals, surroundings)


class _Arrived:
    """Loaded on first use, since a compiled function may never need its Python."""

    def __init__(
        self, token: bytes, pickled: bytes, decimals: decimal.Context, surroundings: Surroundings | None
    ) -> None:
        self.token, self._pickled, self._decimals, self._surroundings = token, pickled, decimals, surroundings

    opened = Shipment.opened

    @cached_property
    def value(self) -> object:
        if self.token not in _loaded:
            if self._surroundings:
                self._surroundings.adopt()
            try:
                _loaded[self.token] = pickle.loads(self._pickled)
            except Exception as error:
                raise UnloadableError(f"A worker could not load a Python function: {error!r}") from None
            if len(_loaded) > _MOST_LOADED:
                _loaded.popitem(last=False)
        return _loaded[self.token]


def for_another_machine(value: object) -> bytes:
    """Pickled, with its shipments but without this process's environment, folder and import path."""

    class Pickler(pickle.Pickler):
        def reducer_override(self, part: Any) -> Any:
            return part.reduced(None) if type(part) is Shipment else NotImplemented

    file = io.BytesIO()
    Pickler(file, pickle.HIGHEST_PROTOCOL).dump(value)
    return file.getvalue()


def _dumps(value: object) -> bytes:
    import cloudpickle

    registered: list[ModuleType] = []

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, part: Any) -> Any:
            if isinstance(part, CodeType):  # cloudpickle would drop the file's name, which tracebacks need.
                return marshal.loads, (marshal.dumps(part),)
            is_cached = isinstance(part, functools._lru_cache_wrapper)
            if is_cached or isinstance(part, FunctionType | type | ModuleType):
                module = part if isinstance(part, ModuleType) else sys.modules.get(part.__module__)
                if module and _is_users(module):
                    if is_cached:
                        return _cached, (part.__wrapped__, part.cache_parameters())
                    if module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                        cloudpickle.register_pickle_by_value(module)
                        registered.append(module)
            return super().reducer_override(part)

    file = io.BytesIO()
    with _by_value:
        try:
            Pickler(file, pickle.HIGHEST_PROTOCOL).dump(value)
        finally:
            for module in registered:
                cloudpickle.unregister_pickle_by_value(module)
    return file.getvalue()


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _is_users(module: ModuleType) -> bool:
    name, path = module.__name__, vars(module).get("__file__") or ""
    if name.partition(".")[0] == "pelton" or sys.modules.get(name) is not module:
        return False
    return name == "__main__" or (
        path.endswith(".py") and not os.path.realpath(path).startswith(_installed())
    )


@cache
def _installed() -> tuple[str, ...]:
    folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    folders += [folder for folder in sys.path if folder.endswith(("site-packages", "dist-packages"))]
    return tuple(os.path.join(os.path.realpath(folder), "") for folder in folders)
