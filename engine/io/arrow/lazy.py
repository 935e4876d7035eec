"""Arrow datasets and Polars lazy frames, which are asked only for the wanted columns and rows."""

import copy
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from pelton.common.stats import Tally
from pelton.execution.reader import Reader, ScanRequest
from pelton.io.arrow.filters import ArrowFilter, PolarsFilter
from pelton.io.arrow.streams import StreamTable
from pelton.planner.types import MAX_DECIMAL_PRECISION


class _LazyTable(StreamTable):
    def __init__(self, name: str, schema: pa.Schema, source: Any) -> None:
        super().__init__(name, schema, partial(self._scan, source, schema, None))
        self._source = source

    def readers(self, request: ScanRequest, stats: Tally) -> Iterator[Reader]:
        own = copy.copy(self)
        if request.conditions and not self.watch:
            own._open = partial(self._scan, self._source, self._schema, request)
        return StreamTable.readers(own, request, stats)

    @staticmethod
    def _scan(
        source: Any, schema: pa.Schema, request: ScanRequest | None, positions: Sequence[int]
    ) -> Iterable[pa.RecordBatch]:
        """Read some columns of at least the rows that `request` wants, or else of all."""
        raise NotImplementedError


class DatasetTable(_LazyTable):
    def __init__(self, name: str, dataset: Any) -> None:
        super().__init__(name, dataset.schema, dataset)

    @staticmethod
    def _scan(
        source: Any, schema: pa.Schema, request: ScanRequest | None, positions: Sequence[int]
    ) -> Iterable[pa.RecordBatch]:
        wanted = ArrowFilter(schema, request).expression() if request else None
        batches: Iterable[pa.RecordBatch] = source.to_batches(
            columns=[schema.names[at] for at in positions], filter=wanted
        )
        return batches


class LazyFrameTable(_LazyTable):
    def __init__(self, name: str, frame: Any) -> None:
        super().__init__(name, from_polars(frame.head(0).collect()).schema, frame)

    @staticmethod
    def _scan(
        source: Any, schema: pa.Schema, request: ScanRequest | None, positions: Sequence[int]
    ) -> Iterable[pa.RecordBatch]:
        polars = sys.modules["polars"]
        if request and (wanted := PolarsFilter(schema, request, polars, source).expression()) is not None:
            source = source.filter(wanted)
        if not positions:
            rows = source.select(polars.len()).collect().item()
            return [pa.record_batch([pa.nulls(rows)], ["rows"]).select([])]
        distinct = list(dict.fromkeys(positions))
        table = from_polars(source.select(polars.nth(distinct)).collect())
        return list(table.select(list(map(distinct.index, positions))).to_batches())


def from_polars(frame: Any) -> pa.Table:
    """Convert a Polars frame. Arrow has no 128-bit integers, and would take objects' addresses for blobs."""
    polars = sys.modules["polars"]
    for name, dtype in frame.schema.items():
        if dtype == polars.Object:
            raise TypeError(f'its column "{name}" holds Python objects')
        if str(dtype) in ("Int128", "UInt128"):
            frame = frame.with_columns(frame[name].cast(polars.Decimal(MAX_DECIMAL_PRECISION, 0)))
    return pa.table(frame)
