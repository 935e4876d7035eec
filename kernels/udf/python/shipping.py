"""Takes a user's object to worker processes, as it is when the query starts.

Pickle sends a module's functions by name, and a worker that imported the module afresh would miss what the
program has changed in it since. So all that isn't installed as a package goes by value (`pickling.py`).
"""

import decimal
import io
import os
import pickle
import sys
from collections import OrderedDict
from functools import cached_property
from typing import Any

from pelton.kernels.udf.python.pickling import Pickled, pickled, unpickled
from pelton.kernels.udf.python.surroundings import Surroundings, caller_decimals
from pelton.planner.errors import OperationalError

# A query may have several jobs, and a model or a session that its function sets up should serve them all.
_loaded: OrderedDict[bytes, tuple[Any, dict[str, Any]]] = OrderedDict()
_MOST_LOADED = 8


class UnloadableError(OperationalError):
    """A worker could not rebuild what it was sent."""


class Shipment:
    """A user's object on its way to the workers. One that `stays` is never sent."""

    def __init__(self, value: object, *, stays: bool = False) -> None:
        # A cluster's worker serves many programs, so a count would not tell their shipments apart.
        self.value, self.token, self.stays = value, os.urandom(16), stays
        self._decimals = caller_decimals.get(decimal.getcontext())

    def opened(self, *, keeps_context: bool = False) -> Any:
        """The value, to be run in this thread and context."""
        if not keeps_context:
            decimal.setcontext(self._decimals)
        return self.value

    @cached_property
    def _pickled(self) -> Pickled | str:
        try:
            return pickled(self.value)
        except Exception as error:
            return str(error) or type(error).__name__

    @property
    def obstacle(self) -> str:
        """Why the object can't be sent, or an empty text if it can."""
        if self.stays:
            return "it stays in the calling process"
        return self._pickled if isinstance(self._pickled, str) else ""

    @property
    def imports_users_modules(self) -> bool:
        """Whether it adds to a worker's `sys.modules`, which on a cluster other programs share."""
        return not self.stays and isinstance(self._pickled, Pickled) and self._pickled.has_modules

    def __reduce__(self) -> tuple[object, tuple[object, ...]]:
        return self._reduced(Surroundings.here())

    def for_another_machine(self) -> tuple[object, tuple[object, ...]]:
        """Reduce it for pickling, without this process's environment, folder and import path."""
        return self._reduced(None)

    def _reduced(self, surroundings: Surroundings | None) -> tuple[object, tuple[object, ...]]:
        return _Arrived, (self.token, None if self.obstacle else self._pickled, self._decimals, surroundings)


class _Arrived:
    """A shipment in a worker, loaded on first use, since a compiled function may never need its Python."""

    def __init__(
        self, token: bytes, content: Pickled, decimals: decimal.Context, surroundings: Surroundings | None
    ) -> None:
        self.token, self._content, self._decimals, self._surroundings = token, content, decimals, surroundings

    def opened(self, *, keeps_context: bool = False) -> Any:
        value, modules = self._unpacked
        sys.modules.update(modules)  # Another query may have put its own copies there.
        decimal.setcontext(self._decimals)
        return value

    @cached_property
    def _unpacked(self) -> tuple[Any, dict[str, Any]]:
        if self.token not in _loaded:
            if self._surroundings:
                self._surroundings.adopt()
            try:
                # Another machine's packages serve other programs too, and may be of other versions.
                _loaded[self.token] = unpickled(self._content, adopts=bool(self._surroundings))
            except Exception as error:
                raise UnloadableError(
                    f"A worker could not load a Python function: {error!r}. "
                    "Install what it needs there, or pass parallel=False to run it in your process"
                ) from None
            if len(_loaded) > _MOST_LOADED:
                _loaded.popitem(last=False)
        return _loaded[self.token]


def for_another_machine(value: object) -> bytes:
    """Pickle a value. A part that would lean on this machine is reduced by its own method of this name."""

    class Pickler(pickle.Pickler):
        def reducer_override(self, part: Any) -> Any:
            is_adapted = hasattr(type(part), "for_another_machine")
            return part.for_another_machine() if is_adapted else NotImplemented

    file = io.BytesIO()
    Pickler(file, pickle.HIGHEST_PROTOCOL).dump(value)
    return file.getvalue()
