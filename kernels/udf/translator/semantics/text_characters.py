"""What depends on Unicode's tables: the case methods, the tests of characters, and `unicodedata`."""

import operator
import unicodedata
from typing import Any

from pelton.kernels.udf.runtime import code_pages
from pelton.kernels.udf.runtime.texts import cases, properties, reading
from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.semantics.rules import Outcome, applied, rule
from pelton.kernels.udf.translator.semantics.texts import built, point_of, spans, stored, text_method, total
from pelton.kernels.udf.translator.values import Abstract, Value

_TESTS = {
    "isalpha": (properties.are_all, code_pages.ALPHA),
    "isalnum": (properties.are_all, code_pages.ALNUM),
    "isdecimal": (properties.are_all, code_pages.DECIMAL),
    "isdigit": (properties.are_all, code_pages.DIGIT),
    "isnumeric": (properties.are_all, code_pages.NUMERIC),
    "isspace": (properties.are_all, code_pages.SPACE),
    "isprintable": (properties.are_all, code_pages.PRINTABLE),
    "islower": (properties.has_one_case, code_pages.LOWER),
    "isupper": (properties.has_one_case, code_pages.UPPER),
    "istitle": (properties.is_title, code_pages.UPPER | code_pages.TITLE),
    "isidentifier": (properties.is_name, code_pages.CONTINUES_NAME),
}


@text_method(" ".join(cases.METHODS))
def _in_case(builder: Builder, method: Any, text: Abstract) -> Outcome:
    number = cases.METHODS.index(method.__name__)
    return built(builder, text.type, cases.in_case, *spans(builder, text), number, text.type is str)


@text_method("isascii")
def _is_ascii(builder: Builder, method: Any, text: Abstract) -> Outcome:
    return Value(bool, builder.call(reading.is_ascii, *spans(builder, text)))


@text_method(" ".join(_TESTS))
def _test(builder: Builder, method: Any, text: Abstract) -> Outcome:
    test, flag = _TESTS[method.__name__]
    flag = code_pages.SPACE_IN_BYTES if method is bytes.isspace else flag
    passes = Value(bool, builder.checked(test, *spans(builder, text), flag, text.type is str))
    if method is str.isprintable:
        return applied(builder, operator.or_, passes, applied(builder, operator.not_, text))
    return passes


@rule([unicodedata.combining, unicodedata.category], str)
def _class(builder: Builder, function: Any, character: Abstract) -> Outcome:
    combining, category = builder.checked_all(properties.classes_of, point_of(builder, character))
    if function is unicodedata.combining:
        return Value(int, combining)
    return Value(str, total(builder, [stored(builder, code_pages.CATEGORIES.encode()), category]), 2, 2)
