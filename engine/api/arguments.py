"""How the interface's calls take their arguments, and how `help` and completion show them."""

import functools
import inspect
import numbers
from collections.abc import Callable, Mapping
from types import MethodType
from typing import Any, TypeVar, cast

from pelton.planner.errors import InvalidInputException

Function = TypeVar("Function", bound=Callable[..., Any])
# Each keyword's default, and a line about it.
Keywords = Mapping[str, tuple[object, str]]


def whole_number(name: str, value: object, least: int) -> int:
    if not isinstance(value, numbers.Integral) or int(value) < least:
        raise InvalidInputException(f"{name} must be a whole number from {least} up, not {value!r}")
    return int(value)


def also_called(**own_names: str) -> Callable[[Function], Function]:
    """Let a call take DuckDB's names for its parameters, each of which is given with Pelton's."""

    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Any:
            if keywords:
                keywords = {own_names.get(name, name): value for name, value in keywords.items()}
            return function(*arguments, **keywords)

        return cast("Function", call)

    return decorate


def listing(keywords: Callable[[], Keywords]) -> Callable[[Function], Function]:
    """Show what a call's `**` parameter takes."""

    def decorate(function: Function) -> Function:
        def signature() -> inspect.Signature:
            written = inspect.signature(function)
            *own, _ = written.parameters.values()
            listed = [
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
                for name, (default, _) in keywords().items()
                if name not in written.parameters
            ]
            return written.replace(parameters=own + listed)

        def doc() -> str:
            from textwrap import fill

            lines = (
                fill(f"{name}: {text}", 100, subsequent_indent="    ")
                for name, (_, text) in keywords().items()
            )
            return "\n".join([inspect.getdoc(function) or "", "", *lines])

        return cast("Function", Described(function, function.__name__, signature, doc))

    return decorate


class Described:
    # A function or method whose signature and docstring are made when someone asks, since that takes imports.

    def __init__(
        self,
        function: Callable[..., Any],
        name: str,
        signature: Callable[[], inspect.Signature],
        doc: Callable[[], str],
    ) -> None:
        self._function, self._signature, self._doc = function, signature, doc
        self.__name__, self.__qualname__, self.__module__ = name, name, "pelton"

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self._function(*arguments, **keywords)

    def __get__(self, owner: object, _: object = None) -> object:
        return self if owner is None else MethodType(self, owner)

    def __repr__(self) -> str:
        return f"<function pelton.{self.__name__}>"

    @property
    def __signature__(self) -> inspect.Signature:
        return self._signature()

    @property
    def __doc__(self) -> str:  # type: ignore[override]
        return self._doc()
