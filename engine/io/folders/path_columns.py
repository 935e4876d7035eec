"""The columns that come from a file's path: its name, and its Hive partition."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from pelton.io.filesystem.listing import Listed
from pelton.io.filesystem.partitions import DAY, MOMENT, Verbatim, is_null, meaning, partition_of
from pelton.io.folders.options import FileOptions
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.vectors.raw import value_at, vector_of
from pelton.kernels.vectors.vector import Batch
from pelton.planner.errors import BinderException, InvalidDataError, suggestion
from pelton.planner.logical.expressions import Cast, Column
from pelton.planner.logical.tables import Field
from pelton.planner.logical.values import describe
from pelton.planner.types import (
    BIGINT,
    DATE,
    DOUBLE,
    HUGEINT,
    IN_NANOSECONDS,
    MAX_DECIMAL_PRECISION,
    TIMESTAMP,
    TIMESTAMP_NS,
    VARCHAR,
    Family,
    Raw,
    SqlType,
    decimal,
)

Partition = Mapping[str, str | None]

_GUESSES = {BIGINT: r"0|-?[1-9][0-9]*", DATE: DAY, TIMESTAMP: MOMENT}
# A number that is spelled so was a text to its writer.
_PADDED = r"\+|-?0[0-9]"


class PathColumn(NamedTuple):
    """A column that comes from paths, with one of its `values` for each file."""

    field: Field
    values: Sequence[Raw]


def partitions_of(files: Sequence[Listed], options: FileOptions) -> list[Partition]:
    """Return each file's partition, or none at all if the files aren't partitioned."""
    if options.hive_partitioning is False:
        return []
    partitions: list[Partition] = [partition_of(listed.name) for listed in files]
    odd = next((at for at, each in enumerate(partitions) if each.keys() != partitions[0].keys()), None)
    if odd is None or (options.union_by_name and (options.hive_partitioning or all(partitions))):
        return partitions if any(partitions) else []
    if options.hive_partitioning or options.hive_types:
        raise InvalidDataError(
            f'"{files[0].name}" and "{files[odd].name}" differ in their partition keys. '
            "Reading them together needs union_by_name, or hive_partitioning = false"
        )
    return []


def partition_columns(
    partitions: Sequence[Partition], options: FileOptions, written: Mapping[str, SqlType]
) -> list[PathColumn]:
    """Return the keys' columns by name, as DuckDB does. `written` has the types that the writer noted."""
    keys = sorted({key.lower(): key for partition in reversed(partitions) for key in partition}.values())
    given = {name.lower(): type for name, type in options.hive_types}
    for name in given.keys() - set(map(str.lower, keys)):
        raise BinderException(
            f'hive_types names "{name}", which is no partition key.{suggestion(name, keys)}'
        )
    columns = []
    for key in keys:
        texts = [each[key] if key in each else _in_another_case(each, key) for each in partitions]
        distinct = [text for text in dict.fromkeys(texts) if text is not None]
        if type := given.get(key.lower()):
            values = _converted(distinct, type)
            for text in (text for text in distinct if values[text] is None and not is_null(text)):
                raise InvalidDataError(
                    f'The partition value {describe(text, VARCHAR)} of "{key}" is no {type}'
                )
        else:
            is_text = not options.hive_types_autocast or any(isinstance(text, Verbatim) for text in texts)
            type, values = _typed(distinct, () if is_text else _candidates(distinct, written.get(key)))
        columns.append(PathColumn(Field(key, type), [None if t is None else values[t] for t in texts]))
    return columns


def _in_another_case(partition: Partition, key: str) -> str | None:
    return next((text for name, text in partition.items() if name.lower() == key.lower()), None)


def _candidates(texts: Sequence[str], noted: SqlType | None) -> Iterator[SqlType]:
    """Yield the types to try. The noted one is one file's, and others may have a wider one, or another."""
    values = [text for text in texts if not is_null(text)]
    if noted and not (noted.is_numeric and any(re.match(_PADDED, text) for text in values)):
        yield noted
        if noted.is_numeric:
            digits = max((len(text.partition(".")[2]) for text in values), default=0)
            yield decimal(MAX_DECIMAL_PRECISION, min(digits, MAX_DECIMAL_PRECISION)) if digits else HUGEINT
            yield DOUBLE
        elif noted.family in (Family.DATE, Family.TIMESTAMP):
            yield from (TIMESTAMP, TIMESTAMP_NS)
        elif noted in IN_NANOSECONDS:
            yield IN_NANOSECONDS[noted]
    yield from (type for type in _GUESSES if values and _have_the_shape(values, type))


def _have_the_shape(texts: Sequence[str], type: SqlType) -> bool:
    return type in _GUESSES and all(map(re.compile(_GUESSES[type]).fullmatch, texts))


def _typed(texts: Sequence[str], types: Iterable[SqlType]) -> tuple[SqlType, dict[str, Raw]]:
    """The first type in which no value changes, or else text."""
    spelled = [text for text in texts if not is_null(text)]
    for type in types:
        values = _converted(texts, type)
        if any(values[text] is None for text in spelled):
            continue
        if type is VARCHAR or _have_the_shape(spelled, type):
            return type, values
        again = cast_values([values[text] for text in spelled], type, VARCHAR)
        if all(meaning(str(back)) == meaning(text) for back, text in zip(again, spelled, strict=True)):
            return type, values
    return VARCHAR, _converted(texts, VARCHAR)


def _converted(texts: Sequence[str], type: SqlType) -> dict[str, Raw]:
    """Convert each text to the type, or to NULL if it isn't of that type."""
    return dict(zip(texts, cast_values(list(map(storable, texts)), VARCHAR, type), strict=True))


def cast_values(values: Sequence[Raw], source: SqlType, target: SqlType) -> Sequence[Raw]:
    if source is target or not values:
        return values
    column = Column.new("", source)
    batch = Batch(len(values), {column.id: vector_of(values, source)})
    vector = Projection([Cast(column, target, True)])(batch)[0].flat()
    return [value_at(vector, row) for row in range(len(values))]


def storable(name: str) -> str:
    """Replace the bytes that are no UTF-8, which a path may hold and a VARCHAR may not."""
    return name.encode(errors="surrogateescape").decode(errors="replace")
