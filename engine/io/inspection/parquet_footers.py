"""`parquet_schema` and `parquet_metadata`: what files' footers say. Fields go by their numbers in Thrift."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import pyarrow as pa

from pelton.io.filesystem.formats import PARQUET, PARQUET_TRAILER_BYTES
from pelton.io.filesystem.listing import Listed
from pelton.io.filesystem.opening import open_file
from pelton.io.inspection import parquet_names as names
from pelton.io.inspection.facts import FactsTable, Row, files_of
from pelton.io.inspection.parquet_names import named, value_of
from pelton.io.parquet import thrift
from pelton.io.parquet.annotations import Typing
from pelton.io.parquet.conversions import converted
from pelton.io.parquet.footer import Footer, footer_of
from pelton.io.parquet.layout import Leaf, Node
from pelton.io.parquet.metadata import content_of, reading
from pelton.kernels.arrow.arrays import to_arrow
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.vectors.buffers import HeapBuffer
from pelton.kernels.vectors.raw import vector_of
from pelton.kernels.vectors.vector import Batch, Vector
from pelton.planner.errors import InvalidDataError
from pelton.planner.logical.expressions import Cast, Column
from pelton.planner.types import BIGINT, BLOB, BOOLEAN, DOUBLE, INTEGER, NULL, VARCHAR, Family, SqlType
from pelton.planner.types.nested_types import list_of, map_of, struct_of

_Rows = Callable[[Footer, thrift.Struct], Iterator[Row]]

_BOX = ("xmin", "xmax", "ymin", "ymax", "zmin", "zmax", "mmin", "mmax")
_BOUNDS = {"stats_min": 2, "stats_max": 1, "stats_min_value": 6, "stats_max_value": 5}
_REPEATED, _LIST = 2, 3


def _columns(*runs: tuple[str, SqlType]) -> dict[str, SqlType]:
    return {title: type for titles, type in runs for title in titles.split()}


_SCHEMA_COLUMNS = _columns(
    ("file_name name type type_length repetition_type", VARCHAR),
    ("num_children", BIGINT),
    ("converted_type", VARCHAR),
    ("scale precision field_id", BIGINT),
    ("logical_type duckdb_type", VARCHAR),
    ("column_id", BIGINT),
)
_CHUNK_COLUMNS = _columns(
    ("file_name", VARCHAR),
    ("row_group_id row_group_num_rows row_group_num_columns row_group_bytes", BIGINT),
    ("column_id file_offset num_values", BIGINT),
    ("path_in_schema type stats_min stats_max", VARCHAR),
    ("stats_null_count stats_distinct_count", BIGINT),
    ("stats_min_value stats_max_value compression encodings", VARCHAR),
    ("index_page_offset dictionary_page_offset data_page_offset", BIGINT),
    ("total_compressed_size total_uncompressed_size", BIGINT),
    ("key_value_metadata", map_of(BLOB, BLOB)),
    ("bloom_filter_offset bloom_filter_length", BIGINT),
    ("min_is_exact max_is_exact", BOOLEAN),
    ("row_group_compressed_bytes", BIGINT),
    ("geo_bbox", struct_of(_BOX, [DOUBLE] * len(_BOX))),
    ("geo_types", list_of(VARCHAR)),
    ("encoding_stats", list_of(struct_of(["page_type", "encoding", "count"], [VARCHAR, VARCHAR, INTEGER]))),
    (
        "stats_nan_count column_index_offset column_index_length offset_index_offset offset_index_length",
        BIGINT,
    ),
)


def parquet_schema(name: str, patterns: Sequence[str], options: Mapping[str, object]) -> FactsTable:
    return _table(name, patterns, options, _SCHEMA_COLUMNS, _elements)


def parquet_metadata(name: str, patterns: Sequence[str], options: Mapping[str, object]) -> FactsTable:
    return _table(name, patterns, options, _CHUNK_COLUMNS, _chunks)


def _table(
    name: str,
    patterns: Sequence[str],
    options: Mapping[str, object],
    columns: Mapping[str, SqlType],
    rows_of: _Rows,
) -> FactsTable:
    listing = partial(files_of(name, patterns, options).listed, PARQUET)
    files = listing()
    rows = [row for listed in files for row in _of_file(listed, rows_of)]
    try:
        return FactsTable(name, columns, rows, listing, files)
    except (pa.ArrowException, OverflowError) as error:
        raise InvalidDataError(f"{name}() has met a malformed footer: {error}") from None


def _of_file(listed: Listed, rows_of: _Rows) -> list[Row]:
    footer = footer_of(
        listed.file, Typing(DOUBLE, BLOB), "us"
    )  # This checks the footer, which the decoder trusts.
    with reading(listed.file.path):
        fields = thrift.Decoder(content_of(open_file(listed.file))[:-PARQUET_TRAILER_BYTES]).struct()
        try:
            return [{"file_name": listed.name, **row} for row in rows_of(footer, fields)]
        except (TypeError, AttributeError):  # A field holds another kind of value than it should.
            raise ValueError("its footer is malformed") from None


def _fields(struct: thrift.Struct, **numbers: int) -> Row:
    return {title: value_of(struct, number) for title, number in numbers.items()}


def _elements(footer: Footer, fields: thrift.Struct) -> Iterator[Row]:
    elements = value_of(fields, 2)
    types = [None, *_element_types(footer.nodes, iter(elements[1:]))]
    for at, (element, type) in enumerate(zip(elements, types, strict=True)):
        length = value_of(element, 2)
        yield {
            "name": value_of(element, 4).decode(errors="replace"),
            "type": named(value_of(element, 1), names.TYPES),
            "type_length": None if length is None else str(length),
            "repetition_type": named(value_of(element, 3), names.REPETITIONS),
            "converted_type": named(value_of(element, 6), names.CONVERTED_TYPES),
            "logical_type": names.logical_type(value_of(element, 10)),
            "duckdb_type": type and ('"NULL"' if type is NULL else type.name),
            "column_id": at,
            **_fields(element, num_children=5, scale=7, precision=8, field_id=9),
        }


def _element_types(nodes: Sequence[Node], elements: Iterator[thrift.Struct]) -> Iterator[SqlType]:
    for node in nodes:
        yield from _types_within(node, next(elements), elements)


def _types_within(node: Node, element: thrift.Struct, rest: Iterator[thrift.Struct]) -> Iterator[SqlType]:
    """The type of `element` and of each below it. A repeated one has the type of the list that it makes."""
    yield node.type
    if isinstance(node, Leaf):
        return
    if node.type.family is Family.STRUCT:
        yield from _element_types(node.children, rest)
        return
    (inner,) = node.children
    if value_of(element, 3) != _REPEATED or value_of(element, 6) == _LIST:
        element = next(rest)
        is_wrapper = node.type.is_list and value_of(element, 5) == 1 and not _is_legacy_struct(inner, element)
        if is_wrapper:
            yield node.type
            yield from _types_within(inner, next(rest), rest)
            return
        yield node.type
    if not isinstance(inner, Leaf) and inner.type.family is Family.STRUCT:
        yield from _element_types(inner.children, rest)
    elif not isinstance(inner, Leaf):
        yield from list(_types_within(inner, element, rest))[1:]


def _is_legacy_struct(inner: Node, element: thrift.Struct) -> bool:
    """Whether a list's repeated group is its element, as it is under these names in older files."""
    name = value_of(element, 4)
    return not isinstance(inner, Leaf) and (name == b"array" or name.endswith(b"_tuple"))


def _chunks(footer: Footer, fields: thrift.Struct) -> Iterator[Row]:
    groups, leaves = value_of(fields, 4), [leaf for node in footer.nodes for leaf in node.leaves()]
    details = [[value_of(chunk, 3) for chunk in value_of(group, 1)] for group in groups]
    bounds = [
        _spelt_bounds(leaf, [value_of(own[leaf.number], 12) or {} for own in details]) for leaf in leaves
    ]
    for number, group in enumerate(groups):
        for at, chunk in enumerate(value_of(group, 1)):
            yield {
                "row_group_id": number,
                "row_group_num_columns": len(leaves),
                "column_id": at,
                **_fields(group, row_group_bytes=2, row_group_num_rows=3, row_group_compressed_bytes=6),
                **_fields(chunk, file_offset=2, offset_index_offset=4, offset_index_length=5),
                **_fields(chunk, column_index_offset=6, column_index_length=7),
                **_details(details[number][at]),
                **{title: texts[number] for title, texts in bounds[at].items()},
            }


def _details(chunk: thrift.Struct) -> Row:
    statistics, pages = value_of(chunk, 12) or {}, value_of(chunk, 13)
    return {
        "path_in_schema": b", ".join(value_of(chunk, 3)).decode(errors="replace"),
        "type": named(value_of(chunk, 1), names.TYPES),
        "compression": named(value_of(chunk, 4), names.CODECS),
        "encodings": ", ".join(str(named(each, names.ENCODINGS)) for each in value_of(chunk, 2)),
        "key_value_metadata": [(value_of(pair, 1), value_of(pair, 2)) for pair in value_of(chunk, 8) or ()],
        "encoding_stats": pages and list(map(_page_count, pages)),
        **_fields(chunk, num_values=5, total_uncompressed_size=6, total_compressed_size=7),
        **_fields(chunk, data_page_offset=9, index_page_offset=10, dictionary_page_offset=11),
        **_fields(chunk, bloom_filter_offset=14, bloom_filter_length=15),
        **_fields(statistics, stats_null_count=3, stats_distinct_count=4, stats_nan_count=9),
        **_fields(statistics, max_is_exact=7, min_is_exact=8),
        **_shapes(value_of(chunk, 17) or {}),
    }


def _page_count(pages: thrift.Struct) -> Row:
    return {
        "page_type": named(value_of(pages, 1), names.PAGE_TYPES),
        "encoding": named(value_of(pages, 2), names.ENCODINGS),
        "count": value_of(pages, 3),
    }


def _shapes(statistics: thrift.Struct) -> Row:
    box, kinds = value_of(statistics, 1), value_of(statistics, 2)
    corners = box and {_BOX[number - 1]: memoryview(own).cast("d")[0] for number, (_, own) in box.items()}
    return {"geo_bbox": corners, "geo_types": kinds and list(map(names.shape, kinds))}


def _spelt_bounds(leaf: Leaf, statistics: Sequence[thrift.Struct]) -> dict[str, list[str | None]]:
    """A column's bounds in every row group, as the text of its type. What is no such value shows as bytes."""
    stored = [value_of(own, number) for number in _BOUNDS.values() for own in statistics]
    texts: dict[bytes | None, str | None] = {None: None}
    present = [each for each in dict.fromkeys(stored) if each is not None]
    fitting = [each for each in present if _is_value(leaf, each)]
    odd = [each for each in present if not _is_value(leaf, each)]
    if fitting:
        content = b"".join(fitting)
        blobs = vector_of(fitting, BLOB)
        data = HeapBuffer.of(len(content), content) if leaf.width else blobs.data
        texts |= zip(fitting, _as_texts(converted(leaf, data, len(fitting), (blobs, data))), strict=True)
    if odd:
        texts |= zip(odd, _as_texts(vector_of(odd, BLOB)), strict=True)
    count = len(statistics)
    return {title: [texts[each] for each in stored[at * count :][:count]] for at, title in enumerate(_BOUNDS)}


def _is_value(leaf: Leaf, stored: bytes) -> bool:
    if leaf.type.is_unicode:  # A writer may have cut it within a character.
        return stored.decode(errors="ignore").encode() == stored
    return leaf.type.family not in (Family.UNSUPPORTED, Family.NULL) and leaf.width in (0, len(stored))


def _as_texts(values: Vector) -> list[str]:
    spelt = Projection([Cast(Column(0, values.type, ""), VARCHAR)])(Batch(values.rows, {0: values}))
    return list(to_arrow(spelt[0]).to_pylist())
