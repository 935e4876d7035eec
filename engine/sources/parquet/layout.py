"""What a worker needs to know of a file, as plain data."""

from typing import NamedTuple

from pelton.planner.types import SqlType


class FileIdentity(NamedTuple):
    path: str
    size: int
    modified_ns: int


class Leaf(NamedTuple):
    """A flat column. `form` is as `kernels.parquet.values` has it, or None if only pyarrow can read it."""

    number: int
    name: str
    type: SqlType
    physical: str
    form: int | None
    has_levels: bool
    in_milliseconds: bool


class Chunk(NamedTuple):
    offset: int
    stored_size: int
    size: int
    codec: str


class RowGroup(NamedTuple):
    """`leaves` and `chunks` are those of the columns that are read."""

    file: FileIdentity
    number: int
    rows: int
    leaves: tuple[Leaf, ...]
    chunks: tuple[Chunk, ...]
