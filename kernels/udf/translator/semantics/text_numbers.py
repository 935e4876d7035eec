"""`int` and `float` of a text."""

from pelton.kernels.udf.runtime.texts import parsing
from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.semantics.arguments import named
from pelton.kernels.udf.translator.semantics.numbers import integer
from pelton.kernels.udf.translator.semantics.rules import Outcome, rule
from pelton.kernels.udf.translator.semantics.texts import TEXTS, spans
from pelton.kernels.udf.translator.values import Abstract, Known, Value


@rule(int, TEXTS, ...)
def _integer(builder: Builder, text: Abstract, /, *given: Abstract, **keywords: Abstract) -> Outcome:
    base = integer(builder, named(("base",), given, keywords).get("base", Known(10)))
    builder.require(builder.call(parsing.is_base, base), ValueError)
    number, is_valid = builder.checked_all(parsing.integer_of, *spans(builder, text), base, text.type is str)
    builder.require(is_valid, ValueError)
    return Value(int, number)


@rule(float, TEXTS)
def _float(builder: Builder, text: Abstract) -> Outcome:
    number, is_valid = builder.checked_all(parsing.float_of, *spans(builder, text), text.type is str)
    builder.require(is_valid, ValueError)
    return Value(float, number)
