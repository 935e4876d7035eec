"""An attribute that is worked out when first read."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from functools import cached_property
else:

    class cached_property:
        """As that of `functools`, which before Python 3.12 takes a lock that all instances share."""

        def __init__(self, compute: Callable[[Any], Any]) -> None:
            self._compute, self._name, self.__doc__ = compute, compute.__name__, compute.__doc__

        def __get__(self, instance: object, owner: object = None) -> Any:
            if instance is None:
                return self
            # Not through `__dict__`, after which Python 3.11 reads all the attributes more slowly.
            object.__setattr__(instance, self._name, value := self._compute(instance))
            return value


__all__ = ["cached_property"]
