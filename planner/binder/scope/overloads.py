"""Choosing among a function's overloads: the cheapest implicit casts win, and a tie is an error."""

from collections.abc import Sequence
from functools import lru_cache, partial

from pelton.planner import types
from pelton.planner.binder.scope.collations import collated_call
from pelton.planner.binder.scope.scopes import Scope
from pelton.planner.errors import (
    BinderException,
    NotImplementedException,
    NotSupportedError,
    ProgrammingError,
)
from pelton.planner.logical import coercion
from pelton.planner.logical.building import folded
from pelton.planner.logical.catalog import Functions, Parameter, Signature, Wildcard
from pelton.planner.logical.coercion import Typing
from pelton.planner.logical.expressions import Expr, Labelled, Lambda, Literal, written_as
from pelton.planner.parser.errors import error_at, not_supported
from pelton.planner.parser.tree import Node
from pelton.planner.types import Family, SqlType, nested_types

Match = tuple[Signature, tuple[SqlType, ...]]

FUNCTION_NAMES = {
    "**": "pow",
    "^": "pow",
    "^@": "starts_with",
    "@": "abs",
    "->": "json_extract",
    "position": "strpos",
}

_ANY_DECIMAL = types.decimal(18, 3)
_EXACT = (Family.INTEGER, Family.UHUGEINT, Family.DECIMAL, Family.NULL)
_CANDIDATES_SHOWN = 6
_NESTED = {Wildcard.LIST: Family.LIST, Wildcard.STRUCT: Family.STRUCT, Wildcard.MAP: Family.MAP}
# A bare NULL is taken for a nested value only beside another, or where no other overload will do.
_NESTED_NULL_COST = 500


def bind_overload(
    node: Node, name: str, overloads: Sequence[Signature], arguments: Sequence[Expr], functions: Functions
) -> Expr:
    """The call of `name` that suits `arguments`."""
    try:
        return resolved_call(name, overloads, arguments, functions)
    except (ProgrammingError, NotSupportedError) as error:
        raise error_at(node, str(error), type(error)) from None


def called(node: Node, name: str, arguments: Sequence[Expr], scope: Scope) -> Expr:
    """The call of a built-in scalar function or operator."""
    functions = scope.context.catalog.functions
    overloads = functions.scalars.get(FUNCTION_NAMES.get(name, name))
    if not overloads:
        raise not_supported(node, f"The function {name}")
    return scalar_call(node, name, overloads, arguments, functions)


def scalar_call(
    node: Node, name: str, overloads: Sequence[Signature], arguments: Sequence[Expr], functions: Functions
) -> Expr:
    """Do as `bind_overload`, and heed the arguments' collations."""
    if not any(argument.collation for argument in arguments):
        return bind_overload(node, name, overloads, arguments, functions)
    bind = partial(bind_overload, node, name, overloads, functions=functions)
    return collated_call(node, name, overloads, arguments, bind, functions)


def resolved_call(
    name: str, overloads: Sequence[Signature], arguments: Sequence[Expr], functions: Functions
) -> Expr:
    """Do as `bind_overload`, but with errors that point at no place in the statement."""
    typings = tuple([coercion.typing(argument) for argument in arguments])
    # The cache would keep a user's function alive, and all that it holds.
    cheapest = _cheapest.__wrapped__ if overloads[0].is_defined_by_user else _cheapest
    matches = cheapest(tuple(overloads), typings)
    # Overloads that tie over typed values are alike, but an untyped one could mean different things.
    if not matches or (len(matches) > 1 and any(t.is_text_literal or t.type is types.NULL for t in typings)):
        raise BinderException(_mismatch(name, typings, overloads, matches))
    signature, targets = matches[0]
    takes_type_from_arguments = Wildcard.DECIMAL in signature.parameters or name == "||"
    has_null = any(t.type is types.NULL for t in typings)
    if has_null and takes_type_from_arguments and not signature.is_defined_by_user:
        # The result's type would depend on the one that is missing. One that fails must still do so.
        failing = (value for value in arguments if value.type is types.NULL and value.can_fail)
        return next(failing, Literal(None, types.NULL))
    passed = [_passed(*pair, signature, functions) for pair in zip(arguments, targets, strict=True)]
    for position in signature.constants:
        if position < len(passed) and type(passed[position]) is not Literal:
            if passed[position].references or passed[position].is_volatile:
                raise NotImplementedException(f"A varying argument {position + 1} of {name} is not supported")
            passed[position] = functions.evaluate(passed[position])
    return coercion.settled(written_as(signature.build(*passed), signature.name, passed))


def _passed(value: Expr, type: SqlType, signature: Signature, functions: Functions) -> Expr:
    if isinstance(value, Lambda | Labelled):
        return value.map_operands(lambda operand: folded(operand, functions))
    # Rounding would carry the last nanoseconds of a day into the next. A difference is better for it.
    rounds_down = types.IN_MICROSECONDS.get(value.type) is type and signature.name != "-"
    return folded((coercion.clamped if rounds_down else coercion.cast)(value, type), functions)


@lru_cache(maxsize=4096)
def _cheapest(overloads: tuple[Signature, ...], arguments: tuple[Typing, ...]) -> list[Match]:
    by_cost: dict[int, list[Match]] = {}
    for signature in overloads:
        if priced := _price(signature, arguments):
            by_cost.setdefault(priced[0], []).append((signature, priced[1]))
    return by_cost[min(by_cost)] if by_cost else []


def _price(signature: Signature, arguments: tuple[Typing, ...]) -> tuple[int, tuple[SqlType, ...]] | None:
    """What it costs to call `signature`, and the type that each argument is cast to."""
    parameters = signature.parameters
    if signature.variadic:
        parameters += parameters[-1:] * (len(arguments) - len(parameters))
    if len(parameters) != len(arguments):
        return None
    pairs = list(zip(arguments, parameters, strict=True))
    alike = [argument for argument, parameter in pairs if parameter is Wildcard.COMMON]
    common = coercion.common_type(alike) if alike else None
    nested = [argument.type for argument, parameter in pairs if parameter in _NESTED]
    total = _NESTED_NULL_COST if nested and all(type is types.NULL for type in nested) else 0
    targets = []
    for argument, parameter in pairs:
        target, cost = _passing(argument, parameter, common)
        if cost is None and signature.is_defined_by_user and target and target.family is argument.type.family:
            cost = coercion.WILDCARD_COST if target.family is Family.INTEGER else None
        if target is None or cost is None:
            return None
        total += cost
        targets.append(target)
    return total, tuple(targets)


def _passing(
    argument: Typing, parameter: Parameter, common: SqlType | None
) -> tuple[SqlType | None, int | None]:
    match parameter:
        case Wildcard.ANY:
            return argument.type, coercion.WILDCARD_COST
        case Wildcard.COMMON:
            return common, coercion.WILDCARD_COST
        case Wildcard.DECIMAL if argument.type.family in _EXACT:
            target = _ANY_DECIMAL if argument.type is types.NULL else coercion.as_decimal(argument.type)
            return target, coercion.implicit_cost(argument, target)
        case Wildcard.LIST if argument.type.is_list:
            return nested_types.list_of(*argument.type.children), 0
        case Wildcard.STRUCT if argument.type.is_union:
            return None, None
        case Wildcard() if parameter in _NESTED and argument.type.family in (_NESTED[parameter], Family.NULL):
            return argument.type, 0
        case SqlType():
            return parameter, coercion.implicit_cost(argument, parameter)
        case _:
            return None, None


def _mismatch(
    name: str, arguments: Sequence[Typing], overloads: Sequence[Signature], ties: list[Match]
) -> str:
    call = f"{name}({', '.join(argument.type.name for argument in arguments)})"
    candidates = [signature for signature, _ in ties] or overloads
    shown = [f"{name}({', '.join(p.name for p in signature.parameters)})" for signature in candidates]
    listed = ", ".join(shown[:_CANDIDATES_SHOWN]) + ", ..." * (len(shown) > _CANDIDATES_SHOWN)
    fault = f"The call {call} is ambiguous" if ties else f"No function matches {call}"
    return f"{fault}. Add explicit casts to reach one of: {listed}"
