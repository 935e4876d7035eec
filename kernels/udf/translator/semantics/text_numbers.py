"""`int` and `float` of a text."""

from pelton.kernels.udf.runtime.texts import parsing
from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.semantics.numbers import integer
from pelton.kernels.udf.translator.semantics.rules import INTEGERS, Outcome, rule
from pelton.kernels.udf.translator.semantics.texts import TEXTS, spans
from pelton.kernels.udf.translator.values import Abstract, Known, Value

_TEN = Known(10)


@rule(int, TEXTS, ...)
def _integer(builder: Builder, text: Abstract, /, *given: Abstract, **named: Abstract) -> Outcome:
    bases = [*given, *named.values()] or [_TEN]
    if bases[1:] or named.keys() - {"base"} or bases[0].type not in INTEGERS:
        return None
    base = integer(builder, bases[0])
    builder.require(builder.call(parsing.is_base, base), ValueError)
    number, is_valid = builder.checked_all(parsing.integer_of, *spans(builder, text), base, text.type is str)
    builder.require(is_valid, ValueError)
    return Value(int, number)


@rule(float, TEXTS)
def _float(builder: Builder, text: Abstract) -> Outcome:
    number, is_valid = builder.checked_all(parsing.float_of, *spans(builder, text), text.type is str)
    builder.require(is_valid, ValueError)
    return Value(float, number)
