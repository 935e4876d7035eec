"""The helpers that have been declared, and that the compiler has yet to hand to Numba."""

from collections.abc import Callable
from typing import Any

pending_helpers: list[Callable[..., Any]] = []
outlined_helpers: set[Callable[..., Any]] = set()
