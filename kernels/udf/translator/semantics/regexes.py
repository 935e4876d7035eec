"""The `re` module, for constant patterns. A match's registers are its spans and its text's bytes."""

import operator
import re
import struct
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from pelton.kernels.compiler import routine as r
from pelton.kernels.compiler.routine import Operand
from pelton.kernels.functions.scalar.regexes.programs import UnsupportedPatternError
from pelton.kernels.udf.runtime import matching
from pelton.kernels.udf.runtime.texts import searching
from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.patterns import Compiled, compiled
from pelton.kernels.udf.translator.semantics import literals
from pelton.kernels.udf.translator.semantics.numbers import integer, is_within, pair
from pelton.kernels.udf.translator.semantics.rules import (
    ANY,
    INTEGERS,
    Outcome,
    applied,
    built_in,
    computed,
    constant,
    delegated,
    forked,
    give_up,
    rule,
    stand_in,
)
from pelton.kernels.udf.translator.semantics.text_pieces import cut, size_in_bytes
from pelton.kernels.udf.translator.semantics.texts import spans, stored, text_at
from pelton.kernels.udf.translator.semantics.unpacking import is_one_of, mapped
from pelton.kernels.udf.translator.values import (
    Abstract,
    Container,
    Known,
    RaisesError,
    UnsupportedError,
    Value,
    items_of,
    made,
)

_MATCH = made(re.Match)
_FLAGS = (re.RegexFlag, int)
# Valid text has no surrogates, so they can stand for groups while Python expands a replacement.
_FIRST_STAND_IN = 0xD800


@rule(operator.or_, re.RegexFlag, _FLAGS)
@rule(operator.or_, int, re.RegexFlag)
def _both_flags(builder: Builder, *flags: Abstract) -> Outcome:
    return Known(constant(flags[0], "a flag") | constant(flags[1], "a flag"))


@rule(re.compile, ..., pure=False)
def _compile(builder: Builder, pattern: Abstract, flags: Abstract | None = None) -> Outcome:
    return Known(_quietly(re.compile, constant(pattern, "a pattern"), constant(flags or Known(0), "a flag")))


def _quietly(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            return function(*arguments)
    except Exception:
        raise RaisesError from None


@rule(re.escape, str)
def _escape(builder: Builder, text: Abstract) -> Outcome:
    return Known(re.escape(constant(text, "a pattern")))


@rule([re.match, re.fullmatch, re.search, re.findall, re.finditer], ..., pure=False)
def _with_pattern(builder: Builder, function: Any, *arguments: Abstract, **keywords: Abstract) -> Outcome:
    return delegated(_on_text, Known(getattr(re.Pattern, function.__name__)), *arguments, **keywords)


def _on_text(method: Callable[..., Any], pattern: Any, string: str, flags: int = 0) -> Any:
    return method(re.compile(pattern, flags), string)


@stand_in(re.sub, ..., pure=False)
def _sub(pattern: Any, repl: Any, string: str, count: int = 0, flags: int = 0) -> Any:
    return re.compile(pattern, flags).subn(repl, string, count)[0]


@stand_in(re.subn, ..., pure=False)
def _subn(pattern: Any, repl: Any, string: str, count: int = 0, flags: int = 0) -> Any:
    return re.compile(pattern, flags).subn(repl, string, count)


@stand_in(re.split, ..., pure=False)
def _split(pattern: Any, string: str, maxsplit: int = 0, flags: int = 0) -> Any:
    return re.compile(pattern, flags).split(string, maxsplit)


def _compiled(pattern: re.Pattern[Any], method: str = "search") -> Compiled:
    if not isinstance(pattern.pattern, str):
        raise UnsupportedError("a pattern of bytes")
    try:
        with warnings.catch_warnings(action="ignore"):
            return compiled(pattern, method)
    except UnsupportedPatternError as error:
        raise UnsupportedError(str(error)) from None


def _program(builder: Builder, pattern: Known, method: str = "search") -> Operand:
    return stored(builder, _compiled(pattern.value, method).program)


def _found(builder: Builder, pattern: Known, method: str, text: Abstract, previous: Operand) -> Outcome:
    program, held = _program(builder, pattern, method), spans(builder, text)
    found = builder.checked(matching.match_after, program, *held, previous)
    is_found = partial(builder.apply, operator.ne, r.BOOLEAN, found, 0)
    return forked(
        builder,
        [(is_found, partial(Container, _MATCH, pattern.value, found, *held)), (bool, partial(Known, None))],
    )


@rule([re.Pattern.match, re.Pattern.fullmatch, re.Pattern.search], re.Pattern, str)
def _first(builder: Builder, method: Any, pattern: Known, text: Abstract) -> Outcome:
    return _found(builder, pattern, method.__name__, text, 0)


@rule([re.Pattern.match, re.Pattern.fullmatch, re.Pattern.search], re.Pattern, type(None))
def _of_none(builder: Builder, *arguments: Any) -> Outcome:
    raise RaisesError(TypeError)


@built_in(re.Pattern, str, int)
def _following(builder: Builder, pattern: Known, text: Abstract, found: Abstract) -> Outcome:
    return _found(builder, pattern, "search", text, integer(builder, found))


@built_in(_MATCH)
def _spans(builder: Builder, match: Container) -> Outcome:
    return Value(int, match.operands[0])


@stand_in(re.Pattern.finditer, re.Pattern, str, pure=False)
def _matches(pattern: Any, text: str) -> Iterator[Any]:
    found = 0
    while True:
        if (match := _following(pattern, text, found)) is None:
            return
        found = _spans(match)
        yield match


@stand_in(re.Pattern.findall, re.Pattern, str)
def _find_all(pattern: Any, text: str) -> list[Any]:
    if pattern.groups < 2:
        return [_group_or(match, pattern.groups, "") for match in _matches(pattern, text)]
    return [match.groups("") for match in _matches(pattern, text)]


def _part(builder: Builder, start: Operand, first: Operand, end: Operand) -> Value:
    return text_at(
        builder,
        str,
        builder.apply(operator.add, r.INTEGER, start, first),
        builder.apply(operator.sub, r.INTEGER, end, first),
    )


@built_in(_MATCH)
def _bytes_taken(builder: Builder, match: Container) -> Outcome:
    return pair(*(Value(int, end) for end in builder.call_all(matching.span_of, match.operands[0], 0)))


def _at_most(pattern: Any, text: str, most: int) -> Iterator[Any]:
    """The first matches, or all for 0."""
    for count, match in enumerate(_matches(pattern, text if most >= 0 else give_up()), 1):
        yield match
        if count == most:
            return


@stand_in(re.Pattern.split, re.Pattern, str, ...)
def _split_text(pattern: Any, string: str, maxsplit: int = 0) -> list[Any]:
    pieces, copied = [], 0
    for match in _at_most(pattern, string, operator.index(maxsplit)):
        start, end = _bytes_taken(match)
        pieces.append(cut(string, copied, start))
        mapped(pieces.append, match.groups())
        copied = end
    pieces.append(cut(string, copied, size_in_bytes(string)))
    return pieces


@stand_in(re.Pattern.sub, re.Pattern, ...)
def _substitute(pattern: Any, repl: Any, string: str, count: int = 0) -> Any:
    return pattern.subn(repl, string, count)[0]


@stand_in(re.Pattern.subn, re.Pattern, ...)
def _substitute_and_count(pattern: Any, repl: Any, string: str, count: int = 0) -> Any:
    if is_one_of(repl, (str,)):
        return _expanded(pattern, repl, string, count)
    pieces, copied, made = [], 0, 0
    for match in _at_most(pattern, string, operator.index(count)):
        start, end = _bytes_taken(match)
        pieces.append(cut(string, copied, start))
        if (replacement := repl(match)) is not None:
            pieces.append(replacement)
        copied, made = end, made + 1
    pieces.append(cut(string, copied, size_in_bytes(string)))
    return "".join(pieces), made


@built_in(re.Pattern, str, str, INTEGERS)
def _expanded(
    builder: Builder, pattern: Known, template: Abstract, text: Abstract, most: Abstract
) -> Outcome:
    program, cuts = _program(builder, pattern), list[int]()
    if isinstance(template, Known):
        template, cuts = _template(pattern.value, template.value)
    else:
        builder.guard(
            computed(builder, operator.not_, applied(builder, operator.contains, template, Known("\\")))
        )
    table = stored(builder, struct.pack(f"{1 + len(cuts)}q", len(cuts) // 2, *cuts))
    texts = spans(builder, text, template)
    start, size, count = builder.checked_all(
        matching.substituted, program, *texts, table, integer(builder, most)
    )
    return pair(text_at(builder, str, start, size), Value(int, count))


def _template(pattern: re.Pattern[str], template: str) -> tuple[Known, list[int]]:
    """A replacement's own text, and for each reference in it a byte offset and a group."""
    _quietly(template.encode)
    names = {number: f"?P<{name}>" for name, number in pattern.groupindex.items()}
    marks = [chr(_FIRST_STAND_IN + group) for group in range(pattern.groups + 1)]
    # The whole match is the first mark, and the groups lie ahead of it.
    probe = re.compile(f".(?={''.join(f'({names.get(group, str())}.)' for group in range(1, len(marks)))})")
    literal, cuts = "", list[int]()
    for character in _quietly(re.Match.expand, probe.match("".join(marks)), template):
        if character in marks:
            cuts += len(literal.encode()), marks.index(character)
        else:
            literal += character
    return Known(literal), cuts


def _number(builder: Builder, match: Container, group: Abstract) -> Operand:
    pattern = match.detail
    if isinstance(group, Known) and group.type in (int, str):
        number = pattern.groupindex.get(group.value, -1) if group.type is str else group.value
        if not 0 <= number <= pattern.groups:
            raise RaisesError(IndexError)
        return int(number)
    if group.type is str:
        constant(group, "a group's name")
    builder.require(builder.call(is_within, integer(builder, group), 0, pattern.groups), IndexError)
    return integer(builder, group)


@built_in(_MATCH, ANY, ANY)
def _group_or(builder: Builder, match: Container, group: Abstract, default: Abstract) -> Outcome:
    number = _number(builder, match, group)
    first, end = builder.call_all(matching.span_of, match.operands[0], number)
    part = partial(_part, builder, match.operands[1], first, end)
    if number in _compiled(match.detail).certain or (
        isinstance(default, Known) and default.same == Known("").same
    ):
        return part()
    return forked(
        builder, [(partial(builder.apply, operator.ge, r.BOOLEAN, first, 0), part), (bool, lambda: default)]
    )


@stand_in([re.Match.group, operator.getitem], _MATCH, ANY)
@stand_in(re.Match.group, _MATCH)
def _group(match: Any, group: Any = 0) -> Any:
    return _group_or(match, group, None)


@stand_in(re.Match.group, _MATCH, ANY, ANY, ...)
def _several_groups(match: Any, *groups: Any) -> Any:
    return mapped(match.group, groups)


@built_in(_MATCH)
def _numbers_and_names(builder: Builder, match: Container) -> Outcome:
    return Known((tuple(range(1, match.detail.groups + 1)), tuple(match.detail.groupindex)))


@stand_in(re.Match.groups, _MATCH, ...)
def _groups(match: Any, default: Any = None) -> Any:
    return mapped(lambda group: _group_or(match, group, default), _numbers_and_names(match)[0])


@built_in(tuple, tuple)
def _dict_of(builder: Builder, keys: Abstract, values: Abstract) -> Outcome:
    return literals.keyed(builder, items_of(keys) or [], items_of(values) or [])


@stand_in(re.Match.groupdict, _MATCH, ...)
def _named_groups(match: Any, default: Any = None) -> Any:
    return _dict_of(
        _numbers_and_names(match)[1],
        mapped(lambda name: _group_or(match, name, default), _numbers_and_names(match)[1]),
    )


@rule([re.Match.span, re.Match.start, re.Match.end], _MATCH)
@rule([re.Match.span, re.Match.start, re.Match.end], _MATCH, ANY)
def _span(builder: Builder, method: Any, match: Container, *group: Abstract) -> Outcome:
    ends = builder.call_all(
        matching.span_of, match.operands[0], _number(builder, match, *group or [Known(0)])
    )
    start, end = (
        Value(int, builder.call(searching.index_of, match.operands[1], each, 0, True)) for each in ends
    )
    return {"start": start, "end": end, "span": pair(start, end)}[method.__name__]


@rule(bool, (_MATCH, re.Pattern))
def _truth(builder: Builder, match: Abstract) -> Outcome:
    return Known(True)


@rule([operator.eq, operator.ne], _MATCH, type(None))
def _equal_to_none(builder: Builder, function: Any, *values: Abstract) -> Outcome:
    return Known(function is operator.ne)
