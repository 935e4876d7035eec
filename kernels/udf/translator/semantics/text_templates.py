"""Filling a constant template with values: `str.format` and `%`."""

import inspect
import itertools
import operator
import re
import string
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pelton.kernels.compiler.routine import Operand
from pelton.kernels.udf.runtime.texts import building
from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.semantics.numbers import integer, is_within
from pelton.kernels.udf.translator.semantics.numpy_scalars import plain
from pelton.kernels.udf.translator.semantics.rules import (
    ANY,
    INTEGERS,
    NUMBERS,
    Outcome,
    applied,
    constant,
    delegated,
    give_up,
    has_rules,
    rule,
    stand_in,
)
from pelton.kernels.udf.translator.semantics.text_formats import (
    MOST_COLUMNS,
    Spec,
    formatted_number,
    formatted_text,
    put_together,
)
from pelton.kernels.udf.translator.semantics.texts import concatenated
from pelton.kernels.udf.translator.semantics.unpacking import taken
from pelton.kernels.udf.translator.values import (
    Abstract,
    Entries,
    Instance,
    Known,
    RaisesError,
    UnsupportedError,
    items_of,
)
from pelton.kernels.udf.wording import with_article

_CONVERSIONS = {"s": str, "r": repr, "a": ascii}
_ACCESS = r"\.(\w+)|\[([^\]]+)\]"
_FIELD = re.compile(rf"(\w*)((?:{_ACCESS})*)", re.ASCII)
_PERCENT = re.compile(
    r"(?P<literal>[^%]+)|%(?P<percent>%)|%(?:\((?P<key>[^()]*)\))?(?P<flags>[-+ #0]*)(?P<width>\*|[0-9]{0,8})"
    r"(?:\.(?P<precision>\*|[0-9]{0,8}))?[hlL]?(?P<style>[diuoxXeEfFgGcsra])|%"
)


def _attribute(builder: Builder, owner: Abstract, name: str) -> Abstract:
    member = getattr(owner.type, name, None)
    if isinstance(owner, Instance) and name in owner.fields and not inspect.isdatadescriptor(member):
        return owner.fields[name]
    if type(member).__name__ == "_tuplegetter" and (items := items_of(owner)):
        return items[list(owner.type._fields).index(name)]
    if inspect.isdatadescriptor(member) and has_rules(member):
        return applied(builder, member, owner)
    raise UnsupportedError(f"the attribute {name} of {with_article(owner.type)} in a template")


class _Fields:
    """The arguments of one call of `str.format`."""

    def __init__(self, builder: Builder, given: Sequence[Abstract], named: Mapping[str, Abstract]) -> None:
        self._builder, self._given, self._named = builder, given, named
        self._numbers = itertools.count()
        self._are_automatic: set[bool] = set()

    def filled(self, template: str, depth: int = 0) -> Abstract:
        builder, texts = self._builder, list[Abstract]()
        try:
            parts = list(string.Formatter().parse(template))
        except ValueError:
            raise RaisesError from None
        for literal, field, spec, conversion in parts:
            texts.append(Known(literal))
            if field is None:
                continue
            if depth > 1 or conversion not in (None, *_CONVERSIONS):
                raise RaisesError
            value = self._value(field)
            value = applied(builder, _CONVERSIONS[conversion], value) if conversion else value
            texts.append(applied(builder, format, value, self.filled(spec or "", depth + 1)))
        return put_together(builder, texts)

    def _value(self, field: str) -> Abstract:
        if not (found := _FIELD.fullmatch(field)):
            raise UnsupportedError("this kind of field in a template")
        value = self._argument(found[1])
        for name, key in re.findall(_ACCESS, found[2]):
            if key:
                value = applied(
                    self._builder, operator.getitem, value, Known(int(key) if key.isdecimal() else key)
                )
            else:
                value = _attribute(self._builder, value, name)
        return value

    def _argument(self, name: str) -> Abstract:
        if name and not name.isdigit():
            if name not in self._named:
                raise RaisesError(KeyError)
            return self._named[name]
        self._are_automatic.add(not name)
        number = int(name) if name else next(self._numbers)
        if len(self._are_automatic) > 1 or number >= len(self._given):
            raise RaisesError
        return self._given[number]


@rule(str.format, str, ...)
def _format(builder: Builder, template: Abstract, /, *given: Abstract, **named: Abstract) -> Outcome:
    return _Fields(builder, given, named).filled(constant(template, "a template"))


@stand_in(str.format_map, str, (dict, Entries))
def _format_map(template: str, mapping: dict[str, Any]) -> str:
    return template.format(**mapping)


def _next(values: Iterator[Abstract]) -> Abstract:
    if (value := next(values, None)) is None:
        raise RaisesError
    return value


def _count(builder: Builder, digits: str, values: Iterator[Abstract]) -> Operand:
    if digits != "*":
        return int(digits or 0)
    count = integer(builder, _next(values))
    builder.guard(builder.call(is_within, count, 0, MOST_COLUMNS))
    return count


def _converted(builder: Builder, found: Any, values: Iterator[Abstract]) -> Abstract:
    flags, style, width = found["flags"], found["style"], _count(builder, found["width"], values)
    precision = None if found["precision"] is None else _count(builder, found["precision"], values)
    value, side = _next(values), building.LEFT if "-" in flags else building.RIGHT
    if style in _CONVERSIONS:
        text = applied(builder, _CONVERSIONS[style], value)
        return formatted_text(builder, text, Spec("s", width, precision, side=side))
    value = plain(value)
    if style == "c":
        point = applied(builder, ord, value) if value.type is str else value
        return formatted_text(builder, applied(builder, chr, point), Spec("s", width, side=side))
    if value.type not in (INTEGERS if style in "oxX" else NUMBERS):
        raise UnsupportedError(f"%{style} of {with_article(value.type)}")
    if style in "diu":
        style, value = "d", applied(builder, int, value)
    spec = Spec(
        style, width, precision, side=side, plus=max({"", *flags} & {"", "+", " "}), is_full="#" in flags
    )
    if "0" in flags and "-" not in flags:
        spec = spec._replace(fill="0", side=building.AFTER_SIGN)
    return formatted_number(builder, value, spec)


def _percent_of_tuple(template: str, items: tuple[Any, ...], count: int) -> str:
    return template % taken(items, 0, count) if len(items) == count else give_up()


@rule(operator.mod, str, ANY)
def _percent(builder: Builder, template: Abstract, given: Abstract) -> Outcome:
    parts = list(_PERCENT.finditer(constant(template, "a template")))
    items = items_of(given) if issubclass(given.type, tuple) else [given]
    are_named = {found["key"] is not None for found in parts if found["style"]}
    if len(are_named) > 1 or any(found[0] == "%" for found in parts):
        raise UnsupportedError("this kind of template")
    if True in are_named and given.type is not dict:
        return None
    if items is None:
        count = sum(1 + found[0].count("*") for found in parts if found["style"])
        return delegated(_percent_of_tuple, template, given, Known(count))
    values, texts = iter([] if True in are_named else items), list[Abstract]()
    for found in parts:
        if found["key"] is not None:
            values = iter([applied(builder, operator.getitem, given, Known(found["key"]))])
        is_literal = found["style"] is None
        texts.append(Known(found["literal"] or "%") if is_literal else _converted(builder, found, values))
    if next(values, None):
        raise RaisesError
    return concatenated(builder, str, texts)
