"""Bodies that take whole vectors, for the work on nested values that spans many items or runs a closure."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from pelton.kernels.declarations.scalar import SCALARS, Declared, arrow, call, key_of
from pelton.kernels.vectors.vector import AnyVector
from pelton.planner.logical.catalog import Signature, Wildcard
from pelton.planner.logical.expressions import Call, Closure, Expr
from pelton.planner.types import SqlType

_KEYS: set[str] = set()


class Invocation(NamedTuple):
    """A vector body's first argument. `apply` evaluates the closure for so many rows of its parameters."""

    call: Call
    rows: int
    apply: Callable[[int, Sequence[AnyVector]], AnyVector]


def on_vectors(*, can_fail: bool = False) -> Callable[[Declared], Declared]:
    """Declare a body that takes an Invocation and flat vectors. It runs as a step of its own."""

    def declare(code: Declared) -> Declared:
        _KEYS.add(key_of(code))
        return arrow(can_fail=can_fail, partial=True)(code)

    return declare


def unlisted(name: str, build: Callable[..., Expr]) -> None:
    """Offer the planner a function that the reference doesn't list, since it is syntax or internal."""
    SCALARS.offer(name, [Signature(name, (Wildcard.ANY,), build, variadic=True)])


def takes_vectors(call: Call) -> bool:
    return call.function.key in _KEYS


def vector_call(
    code: Callable[..., Any], arguments: Sequence[Expr], type: SqlType, closure: Closure | None = None
) -> Call:
    """A call of a vector body, which decides for itself what a NULL argument gives."""
    made = call(code, arguments, type)
    function = replace(made.function, strict=False, closure=closure)
    if closure:
        can_fail = function.can_fail or closure.body.can_fail
        function = replace(function, can_fail=can_fail, volatile=closure.body.is_volatile)
    return replace(made, function=function)
