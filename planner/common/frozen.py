"""Frozen dataclasses that are quicker to declare, to make and to compare.

`dataclass` compiles every method anew for each class, which would make a short script a fifth slower. Here
the classes share their methods, but for `__init__`, which is compiled when it is first called.
"""

from collections.abc import Callable
from dataclasses import MISSING, FrozenInstanceError, dataclass, field, fields
from operator import attrgetter
from typing import Any, NoReturn, TypeVar, dataclass_transform

Declared = TypeVar("Declared", bound=type)


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen(cls: Declared) -> Declared:
    """Make a frozen dataclass, whose instances are equal if their fields are. Its own methods stand."""
    cls.__doc__ = cls.__doc__ or cls.__name__  # Or one would be made from its signature.
    declared: Any = dataclass(init=False, eq=False, repr=False)(cls)
    names = [each.name for each in fields(declared) if each.compare]
    values = attrgetter("__class__", *names)

    def initialize(self: object, /, *arguments: object, **keywords: object) -> None:
        declared.__init__ = _initializer(declared)
        declared.__init__(self, *arguments, **keywords)

    def equals(self: object, other: object) -> bool:
        return self is other or (type(other) is type(self) and values(self) == values(other))

    def described(self: object) -> str:
        shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(declared) if each.repr)
        return f"{type(self).__qualname__}({', '.join(shown)})"

    for name, method in {
        "__init__": initialize,
        "__eq__": equals,
        "__hash__": lambda self: hash(values(self)),
        "__repr__": described,
        "__setattr__": _refuse,
        "__delattr__": _refuse,
    }.items():
        if name not in vars(cls):
            setattr(cls, name, method)
    return cls


def _refuse(self: object, name: str, value: object = None) -> NoReturn:
    raise FrozenInstanceError(f"cannot change field {name!r}")


def _initializer(cls: Any) -> Callable[..., None]:
    namespace: dict[str, Any] = {"MISSING": MISSING, "__store": object.__setattr__}
    parameters: dict[bool, list[str]] = {False: [], True: []}
    lines = ["pass"]
    for each in fields(cls):
        name = parameter = value = each.name
        namespace[f"_{name}"] = each
        if each.default_factory is not MISSING:
            parameter = f"{name}=MISSING"
            value = f"_{name}.default_factory() if {name} is MISSING else {name}"
        elif each.default is not MISSING:
            parameter = f"{name}=_{name}.default"
        parameters[bool(each.kw_only)].append(parameter)
        lines.append(f"__store(self, {name!r}, {value})")
    lines += ["self.__post_init__()"] * hasattr(cls, "__post_init__")
    signature = ["self", *parameters[False], *["*"] * bool(parameters[True]), *parameters[True]]
    exec(f"def __init__({', '.join(signature)}): {'; '.join(lines)}", namespace)
    made: Callable[..., None] = namespace["__init__"]
    made.__qualname__ = f"{cls.__qualname__}.__init__"
    return made
