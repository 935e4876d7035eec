"""Looks into a function that a user has compiled with Numba, without importing Numba."""

from typing import Any


def is_dispatcher(kind: type) -> bool:
    return kind.__module__.startswith("numba.") and kind.__name__ == "CPUDispatcher"


def has_plain_options(dispatcher: Any) -> bool:
    """Whether it was given no signature or option that changes what its Python function means."""
    options = {name for name, value in dispatcher.targetoptions.items() if value} - {"nopython", "nogil"}
    return not options and not dispatcher.locals and bool(dispatcher._can_compile)
