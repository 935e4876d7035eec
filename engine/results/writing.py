"""Writes a result to one Parquet file. It is staged beside its target, so a failure changes nothing."""

import contextlib
import os
import secrets
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from pelton.kernels.vectors.arrow_types import arrow_type
from pelton.kernels.vectors.vector import BATCH_ROWS
from pelton.planner.errors import NotSupportedError, OperationalError, ProgrammingError
from pelton.planner.types import JSON, UUID, Family, SqlType
from pelton.sources.reader import unique_names

_MODES = ("error", "overwrite", "append", "overwrite_partitions")
_CODECS = ("snappy", "zstd", "gzip", "brotli", "lz4", "none")
_MOST_ROW_GROUP_BYTES = 128 << 20


def target_of(path: object) -> str:
    if not isinstance(path, str | os.PathLike) or not os.fspath(path) or "\0" in os.fsdecode(path):
        raise ProgrammingError(f"path must be the path of a file, not {path!r}")
    return os.path.expanduser(os.fsdecode(path))


def check_options(path: str, partition_by: Sequence[str], mode: str, compression: str) -> str:
    """Returns the codec's name as pyarrow has it."""
    codec = {"uncompressed": "none", "lz4_raw": "lz4"}.get(str(compression).lower(), str(compression).lower())
    if mode not in _MODES:
        raise ProgrammingError(f"mode must be one of {', '.join(_MODES)}, not {mode!r}")
    if codec not in _CODECS:
        raise ProgrammingError(f"compression must be one of {', '.join(_CODECS)}, not {compression!r}")
    if partition_by or mode not in _MODES[:2] or path.endswith("/") or "://" in path:
        raise NotSupportedError(
            "Writing a folder or a URL (partition_by, appending, a trailing /) is not supported"
        )
    if mode == "error" and os.path.lexists(path):
        raise _exists(path)
    return codec


def write_parquet(
    path: str,
    names: Sequence[str],
    types: Sequence[SqlType],
    batches: Iterable[pa.RecordBatch],
    codec: str,
    *,
    overwrite: bool,
) -> None:
    for type in types:
        if (
            type.holds(Family.INTERVAL)
            or (type.is_nested and type.holds(Family.UUID))
            or _has_empty_struct(type)
        ):
            raise NotSupportedError(f"Writing a column of type {type} to Parquet is not supported")
    schema = pa.schema(zip(unique_names(names), map(_stored_type, types), strict=True))
    with (
        staged(path, overwrite=overwrite) as file,
        pq.ParquetWriter(file, schema, compression=codec, store_decimal_as_integer=True) as writer,
    ):
        for group in _row_groups(batches):
            writer.write_table(pa.table(list(map(_stored, group.columns, schema.types)), schema=schema))


def _has_empty_struct(type: SqlType) -> bool:
    return type.is_nested and (not type.children or any(map(_has_empty_struct, type.children)))


def _stored_type(type: SqlType) -> pa.DataType:
    """Parquet has annotations for these two, which Arrow's readers are given as plain text."""
    return {UUID: pa.uuid(), JSON: pa.json_()}.get(type) or arrow_type(type)


def _stored(column: pa.ChunkedArray, type: pa.DataType) -> pa.ChunkedArray:
    if type == pa.uuid():
        column = pa.chunked_array(map(_uuid_bytes, column.chunks), type.storage_type)
    return type.wrap_array(column) if isinstance(type, pa.BaseExtensionType) else column.cast(type)


def _uuid_bytes(texts: pa.Array) -> pa.Array:
    import pyarrow.compute as pc

    digits = pc.replace_substring(texts.fill_null("0" * 32), "-", "").cast(pa.binary(32))
    content = pa.py_buffer(bytes.fromhex(digits.buffers()[1][: 32 * len(texts)].to_pybytes().decode()))
    return pc.if_else(
        texts.is_valid(), pa.Array.from_buffers(pa.binary(16), len(texts), [None, content]), None
    )


@contextlib.contextmanager
def staged(path: str, *, overwrite: bool) -> Iterator[BinaryIO]:
    """A file that becomes `path` in one step, once it is whole and synced."""
    staging = os.path.join(os.path.dirname(path), f".pelton-{secrets.token_hex(8)}.staged")
    try:
        with open(staging, "xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if not overwrite:
            _claim(path, staging)
        os.replace(staging, path)
    except OSError as error:
        raise OperationalError(f'Could not write "{path}": {error.strerror or error}') from None
    finally:
        with contextlib.suppress(OSError):
            os.unlink(staging)


def _claim(path: str, staging: str) -> None:
    """A link fails if the target has appeared meanwhile. Not every file system has links."""
    try:
        os.link(staging, path)
    except OSError:
        if os.path.lexists(path):
            raise _exists(path) from None


def _exists(path: str) -> OperationalError:
    return OperationalError(f'"{path}" already exists. Pass mode="overwrite" to replace it')


def _row_groups(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    held: list[pa.RecordBatch] = []
    rows = size = 0
    for batch in batches:
        held.append(batch)
        rows, size = rows + len(batch), size + batch.nbytes
        if rows >= BATCH_ROWS * 3 // 4 or size >= _MOST_ROW_GROUP_BYTES:
            yield pa.Table.from_batches(held)
            held, rows, size = [], 0, 0
    if held:
        yield pa.Table.from_batches(held)
