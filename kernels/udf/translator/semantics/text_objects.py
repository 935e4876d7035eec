"""The texts of containers, and of objects whose classes say in Python what those are."""

import inspect
from typing import Any

from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.semantics.rules import ANY, Outcome, delegated, give_up, rule
from pelton.kernels.udf.translator.values import Abstract, Known


def _of_list(items: list[Any]) -> str:
    return f"[{', '.join(repr(item) for item in items)}]"


def _of_tuple(items: tuple[Any, ...]) -> str:
    return f"({', '.join(repr(item) for item in items)}{',' * (len(items) == 1)})"


def _of_dict(mapping: dict[Any, Any]) -> str:
    return "{" + ", ".join(f"{key!r}: {value!r}" for key, value in mapping.items()) + "}"


_OF_CONTAINERS: dict[type, Any] = {list: _of_list, tuple: _of_tuple, dict: _of_dict}


def _text_from(method: Any, *arguments: Any) -> Any:
    text = method(*arguments)
    return text if type(text) is str else give_up()


@rule([str, repr], ANY)
def _text(builder: Builder, function: Any, value: Abstract) -> Outcome:
    if value.type in _OF_CONTAINERS:
        return delegated(_OF_CONTAINERS[value.type], value)
    has_own = function is str and value.type.__str__ is not object.__str__
    method = value.type.__str__ if has_own else value.type.__repr__
    return delegated(_text_from, Known(method), value) if inspect.isfunction(method) else None


@rule(format, ANY)
@rule(format, ANY, str)
def _format(builder: Builder, value: Abstract, *given: Abstract) -> Outcome:
    spec = given[0] if given else Known("")
    if inspect.isfunction(value.type.__format__):
        return delegated(_text_from, Known(value.type.__format__), value, spec)
    is_plain = value.type.__format__ is object.__format__ and isinstance(spec, Known) and not spec.value
    return delegated(str, value) if is_plain else None
