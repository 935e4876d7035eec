"""A join's keys, as both the build and the probe must present them."""

from collections.abc import Sequence

from pelton.kernels.compiler.memory import I64
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.keys.packing import KeyLayout, comparable
from pelton.kernels.vectors import moves
from pelton.kernels.vectors.buffers import allocate
from pelton.kernels.vectors.vector import Batch, Vector, storage
from pelton.planner.common.lazy import cached_property
from pelton.planner.logical.expressions import Column, IsNull, Not, conjunction
from pelton.planner.physical.runtime_filters import fits_in_a_word
from pelton.planner.types import BIGINT


def is_one_word(columns: Sequence[Column], nulls_match: Sequence[bool]) -> bool:
    """Whether the key is a single integer, which a direct index could hold."""
    return len(columns) == 1 and fits_in_a_word(columns[0].type) and not nulls_match[0]


def key_layout(columns: Sequence[Column], nulls_match: Sequence[bool]) -> KeyLayout:
    if is_one_word(columns, nulls_match):
        return KeyLayout([BIGINT], nulls_match)
    return KeyLayout([comparable(column).type for column in columns], nulls_match)


def as_words(vector: Vector) -> Vector:
    """Widen a vector of integers to 64 bits."""
    if vector.type.width == I64.width:
        return vector
    data = allocate(I64.width * vector.rows)
    moves.convert.of(storage(vector.type), I64)(vector.data, data, vector.rows)
    return Vector(BIGINT, vector.rows, data, vector.valid, vector)


class JoinKeys:
    def __init__(self, columns: Sequence[Column], nulls_match: Sequence[bool]) -> None:
        self._columns, self._is_one_word = columns, is_one_word(columns, nulls_match)
        self._strict = [index for index, matches in enumerate(nulls_match) if not matches]

    @cached_property
    def _values(self) -> Projection:
        return Projection([comparable(column) for column in self._columns])

    @cached_property
    def _presence(self) -> Projection:
        return Projection([conjunction(Not(IsNull(self._columns[index])) for index in self._strict)])

    def of(self, batch: Batch, *, keep_base: bool = False) -> tuple[list[Vector], int]:
        """The key vectors, and bytes that mark the rows that could match; 0 if all could."""
        if self._is_one_word:
            key = batch.columns[self._columns[0].id].flat()
            return [as_words(key)], key.valid
        values = self._values(batch)
        vectors = [value if keep_base and isinstance(value, Vector) else value.flat() for value in values]
        masks = [vectors[index].valid for index in self._strict if vectors[index].valid]
        if len(masks) > 1:
            masks = [self._presence(batch)[0].flat().data]
        return vectors, masks[0] if masks else 0
