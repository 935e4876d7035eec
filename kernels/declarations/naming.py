"""Gives a module-level name to a body or state that a factory made, since kernels import them by name."""

import sys
from typing import Any, TypeVar

Made = TypeVar("Made")


def named(name: str, made: Made) -> Made:
    target: Any = made
    target.__name__ = target.__qualname__ = name
    setattr(sys.modules[target.__module__], name, target)
    return made
