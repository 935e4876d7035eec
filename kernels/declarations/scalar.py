"""How a scalar function is declared. The binder, the generator, the reference and the tests all read this.

A `native` body takes one row's values and is compiled into kernels. An `arrow` body takes whole arrays,
and runs as a step of its own. A `macro` has no body: it builds an expression from other functions, and is
the way to pass on what only the types know, such as a decimal's scale.

A NULL argument gives NULL without a call. Bodies see raw values (`pelton.planner.types`).
"""

import importlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from pelton.kernels.compiler.declare import helper
from pelton.kernels.declarations.registry import Registry
from pelton.planner.common.frozen import frozen
from pelton.planner.logical.catalog import Parameter
from pelton.planner.logical.expressions import Call, Expr, Function
from pelton.planner.types import SqlType

Declared = TypeVar("Declared", bound=Callable[..., Any])
Overload = tuple[tuple[Parameter, ...], SqlType | Callable[..., SqlType]]


class Space(NamedTuple):
    """The room that a body needs: `fixed` bytes, and `per_byte` for each byte of its first argument."""

    fixed: int = 0
    per_byte: int = 0


@frozen
class Body:
    """How a Call is computed.

    With `fails` or `partial`, a native body returns (value, ok). A value that isn't ok, or is outside the
    call's type, is then an error or a NULL. `fails` is the message, formatted with the arguments and `type`.
    Without either, the body must be safe on any values, since it may also run on what lies under a NULL.

    With `size`, a Space or a helper over the same arguments, the body's first parameter points to that many
    free bytes, in which it builds its text.
    """

    code: Callable[..., Any]
    is_native: bool
    fails: str | None = None
    partial: bool = False
    size: Space | Callable[..., int] | None = None
    volatile: bool = False


SCALARS = Registry()
_BODIES: dict[str, Body] = {}


def key_of(declared: Any) -> str:
    return f"{declared.__module__}:{declared.__name__}"


def body_of(function: Function) -> Body:
    if function.key not in _BODIES:
        importlib.import_module(function.key.partition(":")[0])
    return _BODIES[function.key]


def call(
    code: Callable[..., Any],
    arguments: Sequence[Expr],
    type: SqlType,
    *,
    lenient: bool = False,
    is_safe: bool = False,
) -> Call:
    """A call of a declared body. When `lenient`, what would be an error is NULL.

    A macro says that a call of an Arrow body `is_safe` when it has checked whatever could make it fail.
    """
    key = key_of(code)
    body = _BODIES[key]
    can_fail = body.fails is not None and not is_safe
    function = Function(
        code.__name__.strip("_"),
        key,
        partial=body.partial or (can_fail and lenient),
        can_fail=can_fail and not lenient,
        volatile=body.volatile,
    )
    return Call(function, tuple(arguments), type)


def native(
    names: str = "",
    *overloads: Overload,
    examples: Mapping[str, object] | None = None,
    fails: str | None = None,
    partial: bool = False,
    size: Space | Callable[..., int] | None = None,
    volatile: bool = False,
) -> Callable[[Declared], Declared]:
    """Declare a compiled body. One with no `names` is for macros to `call`. Other bodies may call it too."""

    def declare(code: Declared) -> Declared:
        declare_body(Body(code, True, fails, partial, size, volatile), names, overloads, examples)
        return helper(code)

    return declare


def arrow(
    names: str = "",
    *overloads: Overload,
    examples: Mapping[str, object] | None = None,
    can_fail: bool = False,
    partial: bool = False,
    volatile: bool = False,
) -> Callable[[Declared], Declared]:
    """Declare a body over Arrow arrays. A Literal argument arrives as its raw value. It raises DataError."""

    def declare(code: Declared) -> Declared:
        declare_body(
            Body(code, False, "" if can_fail else None, partial, None, volatile), names, overloads, examples
        )
        return code

    return declare


def macro(
    names: str,
    *overloads: tuple[Parameter, ...],
    examples: Mapping[str, object],
    variadic: bool = False,
    constants: tuple[int, ...] = (),
    registry: Registry = SCALARS,
    sliding: str = "",
) -> Callable[[Declared], Declared]:
    """Declare a function from bound arguments to a bound expression."""

    def declare(build: Declared) -> Declared:
        builders = [(parameters, build) for parameters in overloads]
        registry.add(
            names, builders, build, examples, variadic=variadic, constants=constants, sliding=sliding
        )
        return build

    return declare


def result_type(result: SqlType | Callable[..., SqlType], arguments: Sequence[Expr]) -> SqlType:
    """The result type of an overload, which declares either a type or a function of the argument types."""
    return result if isinstance(result, SqlType) else result(*[argument.type for argument in arguments])


def declare_body(
    body: Body,
    names: str = "",
    overloads: Sequence[Overload] = (),
    examples: Mapping[str, object] | None = None,
) -> None:
    def builder(result: SqlType | Callable[..., SqlType]) -> Callable[..., Expr]:
        return lambda *arguments: call(body.code, arguments, result_type(result, arguments))

    _BODIES[key_of(body.code)] = body
    if names:
        builders = [(parameters, builder(result)) for parameters, result in overloads]
        SCALARS.add(names, builders, body.code, examples or {})
