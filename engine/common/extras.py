"""Imports the libraries that Pelton isn't installed with."""

import importlib
from typing import Any

from pelton.planner.errors import NotImplementedException


def imported(module: str, extra: str | None = None) -> Any:
    """Import a module that comes with one of Pelton's extras, or without `extra` one that is on its own."""
    try:
        return importlib.import_module(module)
    except ImportError:
        package = f"'pelton[{extra}]'" if extra else module
        raise NotImplementedException(
            f"This needs {module}, which is not installed: pip install {package}"
        ) from None
