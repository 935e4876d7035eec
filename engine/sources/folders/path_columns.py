"""The columns that come from a file's path: its name, and its Hive partition."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pelton.files.listing import Listed
from pelton.files.partitions import partition_of
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.vectors.raw import value_at, vector_of
from pelton.kernels.vectors.vector import Batch
from pelton.planner.catalog import Field
from pelton.planner.errors import DataError, ProgrammingError, suggestion
from pelton.planner.expressions import Cast, Column
from pelton.planner.types import BIGINT, DATE, TIMESTAMP, VARCHAR, Raw, SqlType
from pelton.planner.values import describe
from pelton.sources.folders.options import FileOptions

Partition = Mapping[str, str | None]

_DAY = r"\d{4}-\d\d?-\d\d?"
_GUESSES = {
    BIGINT: re.compile(r"0|-?[1-9]\d*", re.ASCII),
    DATE: re.compile(_DAY, re.ASCII),
    TIMESTAMP: re.compile(rf"{_DAY}([ T]\d\d:\d\d(:\d\d(\.\d{{1,6}})?)?)?", re.ASCII),
}


class PathColumn(NamedTuple):
    """`values` has one for each file."""

    field: Field
    values: Sequence[Raw]


def partitions_of(files: Sequence[Listed], options: FileOptions) -> list[Partition]:
    """One for each file, or none at all if they aren't partitioned."""
    if options.hive_partitioning is False:
        return []
    partitions: list[Partition] = [partition_of(listed.name) for listed in files]
    odd = next((at for at, each in enumerate(partitions) if each.keys() != partitions[0].keys()), None)
    if odd is None or (options.union_by_name and (options.hive_partitioning or all(partitions))):
        return partitions if any(partitions) else []
    if options.hive_partitioning or options.hive_types:
        raise DataError(
            f'"{files[0].name}" and "{files[odd].name}" differ in their partition keys. '
            "Reading them together needs union_by_name, or hive_partitioning = false"
        )
    return []


def partition_columns(
    partitions: Sequence[Partition], options: FileOptions, written: Mapping[str, SqlType]
) -> list[PathColumn]:
    """In order of name, as in DuckDB. `written` has the types that the files' writer has left a note of."""
    keys = sorted({key for partition in partitions for key in partition})
    given = {name.lower(): type for name, type in options.hive_types}
    for name in given.keys() - set(map(str.lower, keys)):
        raise ProgrammingError(
            f'hive_types names "{name}", which is no partition key.{suggestion(name, keys)}'
        )
    columns = []
    for key in keys:
        texts = [partition.get(key) for partition in partitions]
        distinct = [text for text in dict.fromkeys(texts) if text is not None]
        if key.lower() in given:
            types = [given[key.lower()]]
        else:
            guesses = [*filter(None, [written.get(key)]), *_guesses(distinct)]
            types = [*(guesses if options.hive_types_autocast else ()), VARCHAR]
        for type in types:
            values = _converted(distinct, type)
            if not (misfits := [text for text in distinct if values[text] is None and not _is_null(text)]):
                break
        else:
            raise DataError(f'The partition value {describe(misfits[0], VARCHAR)} of "{key}" is no {type}')
        columns.append(PathColumn(Field(key, type), [None if t is None else values[t] for t in texts]))
    return columns


def _is_null(text: str) -> bool:
    """As some writers spell it. It is NULL only where the other values aren't text."""
    return text.upper() == "NULL"


def _guesses(texts: Sequence[str]) -> list[SqlType]:
    values = [text for text in texts if not _is_null(text)]
    return [type for type, shape in _GUESSES.items() if values and all(map(shape.fullmatch, values))]


def _converted(texts: Sequence[str], type: SqlType) -> dict[str, Raw]:
    """With NULL for each text that isn't of the type."""
    if type is VARCHAR or not texts:
        return {text: storable(text) for text in texts}
    column = Column.new("", VARCHAR)
    batch = Batch(len(texts), {column.id: vector_of(list(map(storable, texts)), VARCHAR)})
    vector = Projection([Cast(column, type, True)])(batch)[0].flat()
    return {text: value_at(vector, row) for row, text in enumerate(texts)}


def storable(name: str) -> str:
    """A path may hold bytes that are no UTF-8, and a VARCHAR may not."""
    return name.encode(errors="surrogateescape").decode(errors="replace")
