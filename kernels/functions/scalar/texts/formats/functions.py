"""The functions. Each different format is parsed once, and a kernel then writes the rows that have it."""

import re
from collections.abc import Sequence
from functools import lru_cache

from pelton.kernels.compiler.memory import MAX_TEXT_BYTES
from pelton.kernels.declarations.scalar import call, macro
from pelton.kernels.declarations.vector import Invocation, on_vectors, vector_call
from pelton.kernels.functions.scalar.casts.shortest import powers_of_ten
from pelton.kernels.functions.scalar.texts.formats import writing
from pelton.kernels.functions.scalar.texts.formats.distinct import rows_by_text
from pelton.kernels.functions.scalar.texts.formats.fields import fields_of
from pelton.kernels.functions.scalar.texts.searching import contains
from pelton.kernels.vectors.assembling import both_valid
from pelton.kernels.vectors.buffers import HeapBuffer, allocate, zeroed
from pelton.kernels.vectors.vector import AnyVector, Vector
from pelton.planner.errors import DataError, Error, NotImplementedException, NotSupportedError
from pelton.planner.logical.catalog import Wildcard
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Case, Expr, Literal, Or
from pelton.planner.types import BIGINT, BOOLEAN, DOUBLE, HUGEINT, UBIGINT, UHUGEINT, VARCHAR, Family, SqlType

_UNSIGNED = re.compile(r"%[^a-zA-Z%]*[hl]*[uxXob]")
_HEAP_BYTES_PER_ROW = 24
_FAULTS: dict[int, tuple[type[Error], str]] = {
    writing.NEEDS_HEAP: (DataError, f"A text would be longer than the limit of {MAX_TEXT_BYTES} bytes"),
    writing.TOO_WIDE: (DataError, "A field of a format is too wide, or has a negative size"),
    writing.NOT_ASCII: (DataError, 'The specifier "c" doesn\'t suit a number that is not from 0 to 127'),
    writing.ZEROS_BEFORE_INFINITY: (
        NotSupportedError,
        "Padding an infinity or a NaN with zeros is not supported",
    ),
    writing.NO_PRECISION: (
        NotSupportedError,
        "A precision of 0 in a format, without a type, is not supported",
    ),
}


@macro("printf", (VARCHAR,), examples={"printf('100%%')": "100%"})
@macro(
    "printf",
    (VARCHAR, Wildcard.ANY),
    examples={"printf('%s: %05.1f', 'km', 2.26)": "km: 002.3"},
    variadic=True,
)
def printf(template: Expr, *values: Expr) -> Expr:
    """The values, written into a format as in C."""
    is_signed = isinstance(template, Literal) and not _UNSIGNED.search(str(template.value))
    if not is_signed and any(value.type in (HUGEINT, UHUGEINT) for value in values):
        raise NotImplementedException("A HUGEINT with an unsigned specifier of printf is not supported")
    return _formatted(template, values, "%")


@macro("format", (VARCHAR,), examples={"format('{{}}')": "{}"})
@macro(
    "format", (VARCHAR, Wildcard.ANY), examples={"format('{}: {:,}', 'km', 1234)": "km: 1,234"}, variadic=True
)
def format_values(template: Expr, *values: Expr) -> Expr:
    """The values, written in place of the `{}` of a format, much as in Python."""
    return _formatted(template, values, "{}")


def _formatted(template: Expr, values: Sequence[Expr], marks: str) -> Expr:
    arguments = [Literal(marks == "%", BOOLEAN), template, *map(_passed, values)]
    written = vector_call(_written, arguments, VARCHAR, strict=True)
    if values or isinstance(template, Literal):
        return written
    tests = [call(contains, [template, Literal(mark, VARCHAR)], BOOLEAN) for mark in marks]
    return Case(((Or(tuple(tests)) if tests[1:] else tests[0], written),), template)


def _passed(value: Expr) -> Expr:
    if value.type.family in (Family.INTEGER, Family.UHUGEINT):
        return cast(value, HUGEINT if value.type in (HUGEINT, UHUGEINT, UBIGINT) else BIGINT)
    return value if value.type is BOOLEAN else cast(value, DOUBLE if value.type.is_numeric else VARCHAR)


@lru_cache(256)
def _program(template: str, types: tuple[SqlType, ...], is_percent: bool) -> tuple[int, int]:
    plain, words = fields_of(template, types, is_percent=is_percent)
    return HeapBuffer.of_words(words), HeapBuffer.of(len(plain), plain)


@lru_cache(1)
def _powers() -> int:
    table = powers_of_ten().value
    assert isinstance(table, bytes)
    return HeapBuffer.of(len(table), table)


@on_vectors(fails="")
def _written(invocation: Invocation, is_percent: AnyVector, templates: AnyVector, *values: Vector) -> Vector:
    rows, valid, types = invocation.rows, 0, tuple([each.type for each in values])
    for each in values:
        valid = both_valid(valid, each.valid, rows)
    columns = HeapBuffer.of_words([word for each in values for word in (each.data, each.type.width)])
    heaps, record = list[int](), HeapBuffer.of(writing.Progress.size)
    result, progress = Vector(VARCHAR, rows, zeroed(16 * rows), 0, heaps), writing.Progress.view(record)
    result.valid, groups = rows_by_text(invocation.call.arguments[1], templates, valid, rows)
    for template, chosen in groups:
        program, progress.done = _program(template, types, bool(invocation.constant(0))), 0
        while status := writing.write_rows(
            *program, columns, chosen.data, chosen.rows, _powers(), record, result.data
        ):
            if status != writing.NEEDS_HEAP or progress.wanted > MAX_TEXT_BYTES:
                kind, message = _FAULTS[status]
                raise kind(message)
            size = 2 * progress.wanted + (_HEAP_BYTES_PER_ROW * rows << len(heaps) // 2)
            heaps.append(allocate(size))
            progress.next, progress.end = heaps[-1], heaps[-1] + size
    return result
