"""A partial result as an Arrow table with metadata, and as a file. `docs/partial-format.md` has the format.

A DataError from here is a clause about "it", which the caller completes by naming the input.
"""

import hashlib
import os
from collections.abc import Iterator
from typing import BinaryIO

import pyarrow as pa

from pelton.io.filesystem.staging import staged
from pelton.kernels.arrow.types import arrow_type, sql_type
from pelton.memory.file_views import view_of, visiting
from pelton.memory.table_store import TableStore
from pelton.partials.checksum import checksum, is_list
from pelton.partials.header import Header
from pelton.planner.errors import DataError, IOException
from pelton.planner.types import Family

FORMAT_VERSION = 2

_VERSION_KEY, _HEADER_KEY, _CHECKSUM_KEY = b"pelton.format_version", b"pelton.partial", b"pelton.checksum"
_FILE_CHECKSUM_KEY, _BLANK_CHECKSUM = b"pelton.file_checksum", b"0" * 64
_HASHED_BYTES = 8 << 20
_LARGE_TYPES = (pa.large_string(), pa.large_binary())


def described(states: pa.Table, header: Header, format_version: int = FORMAT_VERSION) -> pa.Table:
    """Add all the metadata that a file needs, which has a checksum of its own."""
    version = str(format_version).encode()
    return states.replace_schema_metadata({_VERSION_KEY: version, _HEADER_KEY: header.encoded()})


def sealed(states: pa.Table, header: Header, format_version: int) -> pa.Table:
    metadata = described(states, header, format_version).schema.metadata
    digest = checksum(metadata[_VERSION_KEY], metadata[_HEADER_KEY], states)
    return states.replace_schema_metadata({**metadata, _CHECKSUM_KEY: digest})


def unsealed(table: pa.Table, *, is_verified: bool = False) -> tuple[pa.Table, Header, int]:
    metadata = _checked_metadata(table.schema)
    version, description, digest = (metadata.get(k, b"") for k in (_VERSION_KEY, _HEADER_KEY, _CHECKSUM_KEY))
    try:
        table.validate()
        for column in table.columns:
            plain = _without_decimals(column.type)
            for chunk in visiting(column.chunks):
                (chunk if plain == chunk.type else chunk.view(plain)).validate(full=True)
        is_verified = is_verified or checksum(version, description, table).encode() == digest
    except (pa.ArrowException, ValueError) as error:
        raise DataError(f"it is damaged: {error}") from None
    if not is_verified:
        raise DataError("it is damaged or has been changed: its checksum doesn't match")
    return table.replace_schema_metadata(None), Header.decoded(description), int(version[:20])


def save(table: pa.Table, path: str) -> None:
    with staged(path) as file:
        write(table, file)


def write(table: pa.Table, file: BinaryIO) -> None:
    with pa.ipc.new_file(file, table.schema, metadata={_FILE_CHECKSUM_KEY: _BLANK_CHECKSUM}) as writer:
        for batch in visiting(table.to_batches()):
            writer.write_batch(batch)
    written = view_of(file)
    start = _place_of(_BLANK_CHECKSUM, written)
    file.seek(start)
    file.write(_file_checksum(written, start, len(_BLANK_CHECKSUM)))


def load(path: str, table_store: TableStore | None = None) -> tuple[pa.Table, Header, int]:
    """Open a saved result. If the store has no room, it is read from a private copy of the file."""
    try:
        with pa.OSFile(path) as file:
            if table_store and (size := file.size()):
                content = table_store.keep_bytes(size, file.read_buffer)
            else:
                content = file.read_buffer()
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else "it is not a file"
        raise IOException(f'Could not read "{path}": {reason}') from None
    try:
        reader = pa.ipc.open_file(content)
        _checked_metadata(reader.schema)
        # A file that another program has written again has no checksum of its bytes, only that of its values.
        digest = (reader.metadata or {}).get(_FILE_CHECKSUM_KEY)
        if digest is not None and digest != _file_checksum(content, _place_of(digest, content), len(digest)):
            raise DataError("it is damaged: its checksum doesn't match")
        table = pa.Table.from_batches(visiting(_batches(reader)), reader.schema)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise DataError(f"it is truncated or damaged, or is not an Arrow IPC file ({error})") from None
    return unsealed(table, is_verified=digest is not None)


def _batches(reader: pa.ipc.RecordBatchFileReader) -> Iterator[pa.RecordBatch]:
    for batch in map(reader.get_batch, range(reader.num_record_batches)):
        batch.validate()  # Even to list the buffers of one that is malformed could crash.
        yield batch


def _checked_metadata(schema: pa.Schema) -> dict[bytes, bytes]:
    metadata: dict[bytes, bytes] = schema.metadata or {}
    if (version := metadata.get(_VERSION_KEY)) is None:
        raise DataError(
            "it holds no states. It is an ordinary table, one that is already finalized, or one that has "
            "lost its schema's metadata"
        )
    if not version.isdigit() or int(version[:20]) < 1:
        raise DataError("it is damaged: its format version is not a number from 1 up")
    if int(version[:20]) > FORMAT_VERSION:
        raise DataError(
            f"it has format version {int(version[:20])}, which is newer than this Pelton's {FORMAT_VERSION}. "
            "Upgrade Pelton"
        )
    return metadata


def _without_decimals(type: pa.DataType) -> pa.DataType:
    """Return a type to validate by, with bytes for decimals: a HUGEINT may have one digit too many."""
    if pa.types.is_struct(type):
        return pa.struct([field.with_type(_without_decimals(field.type)) for field in type])
    if is_list(type):
        kind = pa.large_list if pa.types.is_large_list(type) else pa.list_
        return kind(type.value_field.with_type(_without_decimals(type.value_type)))
    if pa.types.is_fixed_size_list(type):
        return pa.list_(_without_decimals(type.value_type), type.list_size)
    if pa.types.is_map(type):
        return pa.map_(_without_decimals(type.key_type), _without_decimals(type.item_type))
    if pa.types.is_dictionary(type) and type.value_type == pa.string():
        return type
    own = sql_type(type)
    if own.family is Family.UNSUPPORTED or type not in (arrow_type(own), *_LARGE_TYPES):
        raise ValueError(f"no state has the type {type}")
    return pa.binary(type.byte_width) if own.family is Family.DECIMAL else type


def _place_of(digest: bytes, content: pa.Buffer) -> int:
    """Find a digest in a file's footer, whose length is just before the closing magic."""
    whole = memoryview(content)
    footer = len(whole) - 10 - int.from_bytes(whole[-10:-6], "little")
    return footer + bytes(whole[footer:]).rindex(digest)


def _file_checksum(content: pa.Buffer, skipped: int, length: int) -> bytes:
    """Return the checksum of all the content but the `length` bytes at `skipped`."""
    digest = hashlib.sha256()
    for part in content[:skipped], content[skipped + length :]:
        for buffer in visiting(
            part[start : start + _HASHED_BYTES] for start in range(0, len(part), _HASHED_BYTES)
        ):
            digest.update(buffer)
    return digest.hexdigest().encode()
