"""How a value lies in a container: a word for each register, after a tag if there are several shapes."""

import operator
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from pelton.kernels.compiler import routine as r
from pelton.kernels.compiler.routine import Operand
from pelton.kernels.udf.runtime.words import (
    WORD_BYTES,
    float_at,
    integer_at,
    put_float,
    put_integer,
    truth_at,
)
from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.semantics import rules
from pelton.kernels.udf.translator.semantics.texts import TEXTS, text_at
from pelton.kernels.udf.translator.survey import Contents
from pelton.kernels.udf.translator.values import (
    Abstract,
    Container,
    Form,
    Items,
    Known,
    RaisesError,
    Same,
    UnsupportedError,
    Value,
    items_of,
)
from pelton.kernels.udf.wording import with_article
from pelton.planner.common.frozen import frozen

READERS = {r.INTEGER: integer_at, r.FLOAT: float_at, r.BOOLEAN: truth_at}
_LONGEST_TUPLE = 32


@frozen
class Shape:
    """A `constant`, a tuple of `parts`, or registers. `kinds` has a letter for each of its words."""

    type: Any
    kinds: str = ""
    constant: Same | None = None
    parts: tuple["Shape", ...] | None = None
    form: Form | None = None
    detail: Any = None


class Admitted(NamedTuple):
    """A value that `contents` have a shape for. Only from then on is their size known."""

    contents: Contents
    tag: int
    words: list[Operand]


def admitted(builder: Builder, contents: Contents, value: Abstract) -> Admitted:
    words: list[Operand] = []
    return Admitted(contents, contents.admit(_taken_apart(builder, value, words)), words)


def _taken_apart(builder: Builder, value: Abstract, words: list[Operand]) -> Shape:
    if not isinstance(value, Container) and rules.thaw(builder, value):
        raise RaisesError
    if (
        issubclass(value.type, tuple)
        and (items := items_of(value)) is not None
        and len(items) <= _LONGEST_TUPLE
    ):
        parts = tuple(_taken_apart(builder, item, words) for item in items)
        return Shape(value.type, "".join(part.kinds for part in parts), parts=parts)
    if isinstance(value, Known) and value.type not in rules.LIFTERS:
        return Shape(value.type, constant=value.same)
    if not isinstance(value, Known | Value):
        raise UnsupportedError(f"keeping {with_article(value.type)} in a container")
    own = rules.lifted(builder, value).operands[: 2 if value.type in TEXTS else None]
    words += own
    kinds = "".join(map(r.kind_of, own))
    if isinstance(value, Container):
        return Shape(value.type, kinds, form=value.form, detail=value.detail)
    return Shape(value.type, kinds)


def words_of(contents: Contents) -> int:
    shapes = contents.shapes
    return max((len(shape.kinds) for shape in shapes), default=0) + (len(shapes) > 1)


def size_of(contents: Contents) -> int:
    return WORD_BYTES * words_of(contents)


def store(builder: Builder, value: Admitted, address: Operand, first: int = 0) -> None:
    """Write a value at the word `first` from `address`."""
    words = [value.tag] * (len(value.contents.shapes) > 1) + value.words
    for position, word in enumerate(words, first):
        builder.call_all(put_float if r.kind_of(word) == r.FLOAT else put_integer, address, position, word)


def load(builder: Builder, contents: Contents, address: Operand, first: int = 0) -> rules.Outcome:
    shapes = contents.shapes
    if not shapes:  # Nothing is ever put there.
        raise RaisesError
    tag = builder.call(integer_at, address, first)

    def read(shape: Shape) -> Abstract:
        places = enumerate(shape.kinds, first + (len(shapes) > 1))
        return _rebuilt(
            builder, shape, iter([builder.call(READERS[kind], address, at) for at, kind in places])
        )

    return rules.forked(
        builder,
        [
            (partial(builder.apply, operator.eq, r.BOOLEAN, tag, number), partial(read, shape))
            for number, shape in enumerate(shapes)
        ],
    )


def _rebuilt(builder: Builder, shape: Shape, words: Iterator[Operand]) -> Abstract:
    if shape.constant:
        return Known(shape.constant.value)
    if shape.parts is not None:
        return Items(shape.type, [_rebuilt(builder, part, words) for part in shape.parts])
    own = [next(words) for _ in shape.kinds]
    if shape.form:
        return Container(shape.form, shape.detail, *own)
    return text_at(builder, shape.type, *own) if shape.type in TEXTS else Value(shape.type, *own)
