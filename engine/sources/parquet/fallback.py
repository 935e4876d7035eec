"""Reads a column chunk with pyarrow: for the types, encodings and codecs that the kernels don't know."""

from functools import lru_cache

import pyarrow as pa
import pyarrow.parquet as pq

from pelton.files.opening import FileIdentity, OpenFile
from pelton.kernels.vectors.arrow import from_arrow
from pelton.kernels.vectors.vector import Taken, Vector
from pelton.sources.parquet.footer import reading
from pelton.sources.parquet.layout import Leaf, RowGroup


@lru_cache(4)
def _known_metadata(file: FileIdentity) -> list[pq.FileMetaData]:
    """A place to keep it. Parsing a footer for each of its chunks would take quadratic time."""
    return []


class ArrowChunk:
    def __init__(self, file: OpenFile, group: RowGroup, leaf: Leaf) -> None:
        self._type = leaf.type
        with reading(group.file.path), file.as_arrow() as source:
            known = _known_metadata(group.file)
            if not known:
                known.append(pq.read_metadata(source))
            reader = pq.ParquetFile(source, metadata=known[0], coerce_int96_timestamp_unit="us").reader
            parts = list(range(leaf.number, leaf.number + leaf.parts))
            self._values = reader.read_row_group(group.number, parts, use_threads=False).column(0)
            self._values.validate(full=True)
            if len(self._values) != group.rows:
                raise ValueError(f'column "{leaf.name}" has {len(self._values)} rows instead of {group.rows}')

    def read(self, start: int, rows: int) -> Vector | Taken:
        part = self._values.slice(start, rows)
        if part.num_chunks > 1 and self._type.is_text and not self._type.is_nested:
            part = part.cast(pa.large_binary())
        array = part.chunk(0) if part.num_chunks == 1 else part.combine_chunks()
        if isinstance(array, pa.ExtensionArray):
            array = array.storage
        return from_arrow(array, self._type)
