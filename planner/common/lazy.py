"""A `cached_property` that saves about 3% of a small query, where that of `functools` takes a lock."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from functools import cached_property
else:

    class cached_property:
        """An attribute that is computed when it is first read, and then kept."""

        def __init__(self, compute: Callable[[Any], Any]) -> None:
            self._compute, self._name, self.__doc__ = compute, compute.__name__, compute.__doc__

        def __get__(self, instance: object, owner: object = None) -> Any:
            if instance is None:
                return self
            # Not through `__dict__`, after which Python 3.11 reads all the attributes more slowly.
            object.__setattr__(instance, self._name, value := self._compute(instance))
            return value


__all__ = ["cached_property"]
