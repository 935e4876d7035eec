"""How a rule is declared, and found.

A rule takes the builder and a call's abstract arguments. It gives the result, a Delegation, or None to pass.
Types must match exactly, since a subclass may have changed anything.
"""

import datetime as dt
import math
import operator
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn, TypeVar

from pelton.kernels.compiler.routine import BOOLEAN, FLOAT, INTEGER, Operand, kind_of
from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.bytecode import SYMBOLS
from pelton.kernels.udf.translator.values import (
    Abstract,
    Container,
    Delegation,
    Entries,
    Fork,
    Items,
    Known,
    NeedsConstantError,
    RaisesError,
    UnsupportedError,
    Value,
)
from pelton.kernels.udf.wording import class_name, with_article

Outcome = Abstract | Delegation | Fork | None
Emit = TypeVar("Emit", bound=Callable[..., Outcome])
Function = TypeVar("Function", bound=Callable[..., Any])

# A pattern is a type or a Form, a tuple of those, or ANY. A last `...` takes the rest, and keywords.
ANY = object
INTEGERS = (int, bool)
NUMBERS = (int, bool, float)

_CLASSES = {INTEGER: int, FLOAT: float, BOOLEAN: bool}
_IMMUTABLE = {*NUMBERS, str, bytes, type(None), range, dt.date, dt.datetime, dt.timedelta}
# Worked out now, these could take minutes for a branch that no row reaches.
_SLOW_ON_LARGE = (operator.pow, operator.lshift, math.factorial)


class _Rule(NamedTuple):
    patterns: tuple[Any, ...]
    emit: Callable[..., Outcome]


_RULES: defaultdict[object, list[_Rule]] = defaultdict(list)
# Functions with no side effect. On known, immutable arguments, they are simply called.
PURE: set[object] = set()
LIFTERS: dict[type, Callable[[Builder, Any], Sequence[Operand]]] = {}


def rule(functions: Any, *patterns: Any, pure: bool = True) -> Callable[[Emit], Emit]:
    """Declare a rule for a function, or for a list or mapping of them, when it is told which was called."""

    def declare(emit: Emit) -> Emit:
        is_several = isinstance(functions, list | dict)
        for function in functions if is_several else [functions]:
            told = _telling(emit, function) if is_several else emit
            _RULES[function].append(_Rule(patterns, told))
            if pure:
                PURE.add(function)
        return emit

    return declare


def stand_in(functions: Any, *patterns: Any, pure: bool = True) -> Callable[[Function], Function]:
    """Declare Python that is translated in place of a function, or of each in a list. It may branch and loop.

    What it raises must be what Python would, since a user may catch it. If in doubt, it calls `give_up`.
    """

    def declare(code: Function) -> Function:
        for function in functions if isinstance(functions, list) else [functions]:
            rule(function, *patterns, pure=pure)(
                lambda _, /, *given, **named: delegated(code, *given, **named)
            )
        return code

    return declare


def intrinsic(helper: Function) -> Function:
    """Let stand-ins call a helper. A text is passed as its address and its size, and results are numbers."""

    @rule(helper, ..., pure=False)
    def emit(builder: Builder, *arguments: Abstract) -> Outcome:
        operands = [held for each in arguments for held in lifted(builder, each).operands[:2]]
        results: list[Abstract] = [
            Value(_CLASSES[kind_of(r)], r) for r in builder.call_all(helper, *operands)
        ]
        return Items(tuple, results) if results[1:] else next(iter(results), Known(None))

    return helper


def give_up() -> NoReturn:
    """Called by a stand-in, to leave the row to Python."""
    raise NotImplementedError


@rule(give_up, pure=False)
def _give_up(builder: Builder) -> Outcome:
    raise RaisesError


def built_in(*patterns: Any) -> Callable[[Callable[..., Outcome]], Callable[..., Any]]:
    """Declare a function for stand-ins to call, which is nothing but this rule."""

    def declare(emit: Callable[..., Outcome]) -> Callable[..., Any]:
        rule(emit, *patterns, pure=False)(emit)
        return emit

    return declare


def forked(builder: Builder, arms: Sequence[tuple[Callable[[], Operand], Callable[[], Abstract]]]) -> Outcome:
    """The value of the first arm whose condition holds. The last one's isn't tested."""
    taken = []
    for condition, value in arms[:-1]:
        blocks = builder.new_block(), builder.new_block()
        builder.add("branch", blocks, operands=[condition()])
        builder.block = blocks[0]
        result = value()
        taken.append((builder.block, result))
        builder.block = blocks[1]
    result = arms[-1][1]()
    return Fork([*taken, (builder.block, result)]) if taken else result


def constant(value: Abstract, what: str) -> Any:
    """The object that `value` must be known to be, such as a pattern or a format."""
    if not isinstance(value, Known):
        raise NeedsConstantError(f"{what} that isn't constant")
    return value.value


def is_stand_in(namespace: Mapping[str, Any]) -> bool:
    """Whether these are the globals of Pelton's own code, whose recursion ends on constants."""
    return str(namespace.get("__name__")).startswith("pelton.")


def _telling(emit: Callable[..., Outcome], function: object) -> Callable[..., Outcome]:
    return lambda builder, /, *arguments, **keywords: emit(builder, function, *arguments, **keywords)


def has_rules(function: object) -> bool:
    try:
        return function in _RULES
    except TypeError:
        return False


def outcome(
    builder: Builder, function: Any, arguments: Sequence[Abstract], keywords: Mapping[str, Abstract]
) -> Abstract | Delegation | Fork:
    given: list[Any] = [*arguments, *keywords.values()]
    is_known = function in PURE and all(
        isinstance(each, Known) and _is_immutable(each.value) for each in given
    )
    if is_known and not (
        function in _SLOW_ON_LARGE and any(each.type is int and each.value > 4096 for each in given[-1:])
    ):
        values = [each.value for each in given]
        try:
            named = dict(zip(keywords, values[len(arguments) :], strict=True))
            call = function if callable(function) else function.__get__
            result = call(*values[: len(arguments)], **named)
        except Exception as error:
            raise RaisesError(type(error)) from None
        if known := new_constant(builder, result):
            return known
    for patterns, emit in _RULES[function]:
        if _matches(patterns, arguments, bool(keywords)) and (found := emit(builder, *arguments, **keywords)):
            return found
    for argument in arguments:  # There may be a rule for what it would be.
        thaw(builder, argument)
    raise UnsupportedError(_spelled(function, given))


def new_constant(builder: Builder, value: Any) -> Known | None:
    """A constant that was worked out just now, unless it is a container that is changed later."""
    if type(value) not in (list, set, dict):
        return Known(value)
    survey = builder.survey
    return None if builder.site in survey.thawed else Known(survey.literal(builder.site, value))


def site_of(builder: Builder, value: Abstract) -> Hashable | None:
    """Where a container came from, if it is the function's own but is read as though it couldn't change."""
    if isinstance(value, Container):
        return getattr(value.detail, "site", None)
    if isinstance(value, Known):
        return builder.survey.site_of(value.value)
    return value.site if isinstance(value, Items | Entries) else None


def thaw(builder: Builder, value: Abstract) -> bool:
    """Have the next pass copy such a container to scratch memory. Returns whether it is one."""
    if site := site_of(builder, value):
        builder.survey.thaw(site)
    return site is not None


def _spelled(function: Any, arguments: Sequence[Abstract]) -> str:
    """Write an operation as it is in the source, with classes in place of values."""
    names = [class_name(each.type) for each in arguments]
    if str(getattr(function, "__module__", "")).startswith("pelton."):  # The user never wrote its name.
        return f"a call with {' and '.join(dict.fromkeys(with_article(each.type) for each in arguments))}"
    if function is operator.getitem:
        return f"{names[0]}[{names[1]}]"
    if function in (operator.setitem, operator.delitem):
        return f"changing an item of {with_article(arguments[0].type)}"
    if function is operator.contains:
        return f"{names[1]} in {names[0]}"
    if function is iter:
        return f"iterating over {with_article(arguments[0].type)}"
    if symbol := SYMBOLS.get(function):
        return f" {symbol} ".join(names) if names[1:] else symbol + names[0]
    return f"{function.__name__}({', '.join(names)})"


def applied(builder: Builder, function: Any, *arguments: Abstract) -> Abstract:
    """Apply another rule from within one, where that needs no branch. What it would raise gives up."""
    catch, builder.catch = builder.catch, None
    try:
        result = outcome(builder, function, arguments, {})
    except RaisesError:
        raise RaisesError from None
    finally:
        builder.catch = catch
    if not isinstance(result, Abstract):
        raise UnsupportedError(_spelled(function, arguments))
    return result


def computed(builder: Builder, function: Any, *arguments: Abstract) -> Operand:
    return operand(builder, applied(builder, function, *arguments))


def tested(builder: Builder, test: Any, *operands: Operand) -> Value:
    return Value(bool, builder.apply(test, BOOLEAN, *operands))


def delegated(function: Callable[..., Any], *arguments: Abstract, **keywords: Abstract) -> Delegation:
    return Delegation(Known(function), arguments, keywords)


def lifted(builder: Builder, value: Abstract) -> Value:
    if isinstance(value, Value):
        return value
    if not isinstance(value, Known) or value.type not in LIFTERS:
        raise UnsupportedError(f"computing with {with_article(value.type)}")
    return Value(value.type, *LIFTERS[value.type](builder, value.value))


def operand(builder: Builder, value: Abstract) -> Operand:
    """The one register of a number or a time."""
    return lifted(builder, value).operands[0]


def _is_immutable(value: object) -> bool:
    if type(value) is tuple:
        return len(value) < 100 and all(map(_is_immutable, value))
    if isinstance(value, slice):
        return _is_immutable((value.start, value.stop, value.step))
    return type(value) in _IMMUTABLE


def _matches(patterns: tuple[Any, ...], arguments: Sequence[Abstract], has_keywords: bool) -> bool:
    if patterns and patterns[-1] is ...:
        patterns, arguments = patterns[:-1], arguments[: len(patterns) - 1]
    elif has_keywords:
        return False
    return len(patterns) == len(arguments) and all(
        pattern is ANY or argument.form is pattern or (type(pattern) is tuple and argument.form in pattern)
        for pattern, argument in zip(patterns, arguments, strict=True)
    )
