"""pyarrow and NumPy, imported when first used. Together they would take half of a short script's time.

A module that is imported at start-up takes them from here, and uses neither until one of its functions runs.
"""

import importlib
from typing import TYPE_CHECKING, Any

from pelton.planner.common.collector import collector_paused


class _Deferred:
    def __init__(self, module: str) -> None:
        self.__module = module

    def __getattr__(self, name: str) -> Any:
        with collector_paused():
            found = getattr(importlib.import_module(self.__module), name)
        setattr(self, name, found)
        return found


if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa
else:
    np, pa = _Deferred("numpy"), _Deferred("pyarrow")

__all__ = ["np", "pa"]
