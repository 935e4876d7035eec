"""What a table's chunks tell the planner, and which of them a scan can skip."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence

from pelton.io.pruning import may_pass
from pelton.io.sampling import MOST_SAMPLED_PREDICATES, SAMPLE_ROWS, passing_share
from pelton.kernels.formats.chunks.statistics import SKETCH_REGISTERS, distinct_in, sketch_of
from pelton.kernels.libraries import np
from pelton.kernels.vectors.vector import Batch, resolved
from pelton.planner.logical.expressions import And, Column, Expr
from pelton.planner.logical.tables import ColumnStatistics, Extent
from pelton.planner.physical.runtime_filters import fits_in_a_word
from pelton.planner.types import Family, SqlType
from pelton.tables.chunks import Chunk, StoredColumn
from pelton.tables.rows import TableRows


class TableStatistics:
    """Those of one version's rows. A sketch stays with its chunk, so a change costs only new ones."""

    def __init__(self, rows: TableRows) -> None:
        self._rows = rows
        self._columns: dict[int, ColumnStatistics] = {}
        self._extents: dict[int, list[Extent]] = {}
        self._shares: dict[Expr, float | None] = {}

    def worth_reading(self, positions: Mapping[Column, int], conditions: Sequence[Expr]) -> Sequence[Chunk]:
        chunks = self._rows.chunks
        if not conditions:
            return chunks
        numbers = may_pass(
            And(tuple(conditions)), list(range(len(chunks))), lambda c: self.extents(positions.get(c))
        )
        return [chunks[number] for number in numbers]

    def extents(self, position: int | None) -> list[Extent]:
        """List a column's extent in each chunk. The position past the last column is that of the ids."""
        rows = self._rows
        if position is None:
            return [Extent()] * len(rows.chunks)
        if position not in self._extents:
            is_stored = position < len(rows.types)
            self._extents[position] = [
                c.columns[position].extent if is_stored else _of_ids(c) for c in rows.chunks
            ]
        return self._extents[position]

    def of_column(self, position: int) -> ColumnStatistics:
        if position not in self._columns:
            self._columns[position] = self._measured(position)
        return self._columns[position]

    def selectivity(self, predicate: Expr, positions: Mapping[Column, int]) -> float | None:
        chunks, places = self._rows.chunks, {column: positions[column] for column in predicate.references}
        if not chunks or not places or len(self._rows.types) in places.values() or predicate.definitions:
            return None
        standing = predicate.substitute({c: Column(at, c.type, "") for c, at in places.items()})
        if standing not in self._shares:
            if len(self._shares) > MOST_SAMPLED_PREDICATES:
                self._shares.clear()
            self._shares[standing] = passing_share(standing, self._sample(standing.references))
        return self._shares.get(standing)

    def _sample(self, columns: Iterable[Column]) -> Batch:
        """Take rows from the largest chunk, and of several the middle one. A column's id is its position."""
        chunks = self._rows.chunks
        ranks = [
            (min(chunk.rows, SAMPLE_ROWS), -abs(2 * at - len(chunks))) for at, chunk in enumerate(chunks)
        ]
        chunk = chunks[ranks.index(max(ranks))]
        rows = min(chunk.rows, SAMPLE_ROWS)
        whole = Batch(
            chunk.rows, {column.id: chunk.columns[column.id].vector(column.type) for column in columns}
        )
        return whole.slice((chunk.rows - rows) // 2, rows)

    def _measured(self, position: int) -> ColumnStatistics:
        rows = self._rows
        if position == len(rows.types):
            return ColumnStatistics(rows.count, (0, rows.id_count))
        if not rows.count or (type := rows.types[position]).is_nested:
            return ColumnStatistics()
        sketches = b"".join([_sketch(chunk.columns[position], type) for chunk in rows.chunks])
        merged = np.frombuffer(sketches, np.uint8).reshape(-1, SKETCH_REGISTERS).max(axis=0)
        distinct = min(distinct_in(merged.tobytes()), rows.count)
        known = [extent for extent in self.extents(position) if extent.least is not None]
        if not known or not (type.is_numeric or fits_in_a_word(type)):
            return ColumnStatistics(distinct)
        least, greatest = min(extent.least for extent in known), max(extent.greatest for extent in known)
        if type.family is Family.FLOAT:
            return ColumnStatistics(distinct, (least, greatest) if math.isfinite(greatest - least) else None)
        return ColumnStatistics(min(distinct, greatest - least + 1), (least, greatest))


def _sketch(column: StoredColumn, type: SqlType) -> bytes:
    if column.sketch is None:
        column.sketch = sketch_of(resolved(column.vector(type))[0].flat())
        if column.memory.let_go:
            column.memory.let_go()
    return column.sketch


def _of_ids(chunk: Chunk) -> Extent:
    return chunk.ids.extent if chunk.ids else Extent(chunk.first_id, chunk.first_id + chunk.rows - 1, False)
