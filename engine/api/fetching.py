"""Every spelling of fetching rows. A result gives all of its own, and a connection those that are left."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import TYPE_CHECKING, Any

from pelton.api import python_rows
from pelton.api.arguments import whole_number
from pelton.api.streaming import BatchStream
from pelton.common.extras import imported
from pelton.kernels.libraries import pa
from pelton.operators.few_rows import Delivered
from pelton.planner.types import SqlType

if TYPE_CHECKING:
    import pandas

Row = tuple[Any, ...]


class Fetching:
    def _rows(self) -> tuple[pa.Table, Sequence[SqlType]]:
        """Return the rows as the engine holds them, and the types of their columns."""
        raise NotImplementedError

    def _stream(self) -> tuple[pa.Schema, Iterator[pa.RecordBatch], Sequence[SqlType]]:
        """Return the same rows a batch at a time."""
        raise NotImplementedError

    def _delivered(self) -> tuple[Sequence[Delivered], Sequence[SqlType]]:
        """Return the same rows, to become tuples."""
        raise NotImplementedError

    def fetchall(self) -> list[Row]:
        """Return the rows as tuples of Python values."""
        return python_rows.tuples_of(*self._delivered())

    def df(self, *, date_as_object: bool = False) -> pandas.DataFrame:
        """Return the rows as a pandas frame. A DATE becomes a timestamp, unless `date_as_object`."""
        return python_rows.to_pandas(*self._rows(), date_as_object=date_as_object)

    fetchdf = df

    def pl(self, batch_size: int | None = None) -> Any:
        """Return the rows as a Polars frame. Polars chooses its own chunks, whatever `batch_size` is."""
        return python_rows.to_polars(*self._rows())

    def fetchnumpy(self) -> dict[str, Any]:
        """Return each column as a NumPy array, which is masked if it has a NULL."""
        return python_rows.to_numpy(*self._rows())

    def torch(self) -> dict[str, Any]:
        """Return each column as a PyTorch tensor."""
        return self._tensors(imported("torch").from_numpy)

    def tf(self) -> dict[str, Any]:
        """Return each column as a TensorFlow tensor."""
        return self._tensors(imported("tensorflow").convert_to_tensor)

    def _tensors(self, convert: Any) -> dict[str, Any]:
        return {name: convert(python_rows.unmasked(name, each)) for name, each in self.fetchnumpy().items()}

    def to_arrow_table(self, batch_size: int | None = None) -> pa.Table:
        """Return the rows as an Arrow table, in chunks of `batch_size` rows if that is given."""
        table = python_rows.to_arrow(*self._rows())
        if batch_size is None:
            return table
        batches = table.combine_chunks().to_batches(whole_number("batch_size", batch_size, 1))
        return pa.Table.from_batches(batches, table.schema)

    def to_arrow_reader(self, batch_size: int | None = None) -> pa.RecordBatchReader:
        """Stream the rows in bounded memory. Dropping the reader cancels the query."""
        size = None if batch_size is None else whole_number("batch_size", batch_size, 1)
        schema, batches, types = self._stream()
        if python_rows.are_exported(types):
            from pelton.kernels.arrow.exports import exported_batch

            batches = map(exported_batch, batches, repeat(types))
        return pa.RecordBatchReader.from_batches(
            python_rows.arrow_schema(schema, types), BatchStream(batches, size)
        )
