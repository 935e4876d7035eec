"""Frozen dataclasses that are quicker to declare and to compare.

`dataclass` compiles every method anew for each class, which was a tenth of Pelton's import.
"""

from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

Declared = TypeVar("Declared", bound=type)


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: Declared) -> Declared:
    """Instances are equal if their fields are. The class's own methods stand."""
    cls.__doc__ = cls.__doc__ or cls.__name__  # Or one would be made from its signature.
    declared: Any = dataclass(frozen=True, eq=False, repr=False)(cls)
    names = [each.name for each in fields(declared) if each.compare]
    values = attrgetter("__class__", *names)

    def equals(self: object, other: object) -> bool:
        return self is other or (type(other) is type(self) and values(self) == values(other))

    def described(self: object) -> str:
        shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(declared) if each.repr)
        return f"{type(self).__qualname__}({', '.join(shown)})"

    for name, method in {
        "__eq__": equals,
        "__hash__": lambda self: hash(values(self)),
        "__repr__": described,
    }.items():
        if name not in vars(cls):
            setattr(cls, name, method)
    return cls
