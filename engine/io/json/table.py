"""JSON files as one table, which has a column for each key of any of them."""

import codecs
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import groupby, islice
from typing import Annotated, Any

from pelton.io.filesystem.formats import JSON as JSON_FORMAT
from pelton.io.json.inference import Seen, has_long_reals, real_number
from pelton.io.json.lazy_parts import VALUE
from pelton.io.json.parser import ARRAY, LINES, VALUES, JsonFraming, JsonParser
from pelton.io.text.chunks import Body, Chunk
from pelton.io.text.decoding import decoded
from pelton.io.text.guessing import date_orders
from pelton.io.text.options import TextOptions
from pelton.io.text.samples import Head, first_rows, joined, later_rows
from pelton.io.text.table import Survey, TextFile, TextTable, content_bytes
from pelton.kernels.arrow.arrays import to_arrow
from pelton.kernels.evaluator.projection import Projection
from pelton.kernels.formats.text.spellings import Spelling
from pelton.kernels.functions.scalar.json.spelling import minified
from pelton.kernels.vectors.vector import Batch, Vector
from pelton.planner.common import limits
from pelton.planner.common.allowed import SWITCH, Between, OneOf, Phrase
from pelton.planner.common.frozen import frozen
from pelton.planner.common.naming import unique_names
from pelton.planner.errors import BinderException, InvalidDataError
from pelton.planner.logical.tables import Field
from pelton.planner.logical.values import printable
from pelton.planner.types import VARCHAR

_DEEPEST = 12
_LINES_TRIED = 5
_LINE = re.compile(rb"\S[^\r\n]*")
_ODD_NUMBER = re.compile(r'("(?:[^"\\]|\\.)*")|-?(?:inf(?:inity)?|nan|\d{400,}[-+.\de]*)', re.IGNORECASE)


@frozen
class JsonOptions(TextOptions):
    ignored = ("compression", "maximum_sample_files")
    lacking = ("field_appearance_threshold", "map_inference_threshold", "convert_strings_to_integers")

    format: Annotated[str, Phrase("auto", LINES, ARRAY, VALUES, nd=LINES)] = "auto"
    records: Annotated[str | bool, OneOf("auto", True, False)] = "auto"
    maximum_depth: Annotated[int, Between(-1, whole=True)] = -1
    auto_detect: Annotated[bool, SWITCH] = True

    def __post_init__(self) -> None:
        if not self.auto_detect and not self.columns:
            raise BinderException("Without auto_detect, read_json() needs columns")
        if self.records is False and len(self.columns) > 1:
            raise BinderException("Without records, read_json() gives just one column")


class JsonTable(TextTable):
    format, options_type = JSON_FORMAT, JsonOptions
    options: JsonOptions

    def _survey(self, heads: Sequence[Head]) -> Survey:
        options = self.options
        bodies = [self._body_of(head) for head in heads]
        seen = Seen(options.maximum_depth if 0 <= options.maximum_depth < _DEEPEST else _DEEPEST)
        objects, count, others, size = Seen(seen.depth), 0, 0, 0
        for chunk, framing in self._sample(heads, bodies):
            values = _values_in(chunk, JsonParser(framing), heads[0].content.file.path)
            records = [value for value in values if type(value) is dict]
            count, size = count + len(values), size + chunk.size
            others += len(values) - len(records) - values.count(None)
            limits.COLUMNS.check_file(len(set(objects.fields).union(*records)), heads[0].content.file.path)
            objects.add_members(records)
            if options.records is False or len(records) < len(values):
                seen.add(values)
            else:
                seen.classes |= {dict} if records else set()
        has_keys = bool(objects.fields or options.columns) and objects.depth > 0
        are_records = has_keys and (not others or (options.rejects_rows and 2 * others < count))
        if options.records != "auto":
            are_records = has_keys and bool(options.records)
        parser, cautions = self._parser(objects.fields if are_records else {"json": seen}, are_records)
        fields = [Field(name, each.type) for name, each in zip(parser.names, parser.spellings, strict=True)]
        parsers = {each: replace(parser, framing=JsonFraming(each)) for each in (LINES, ARRAY, VALUES)}
        row_bytes = max(size, 1) / max(count, 1)
        files = [
            TextFile(body, parsers[_format(body)], fields, content_bytes(head), row_bytes, {}, cautions)
            for head, body in zip(heads, bodies, strict=True)
        ]
        columns = ", ".join(f"{printable(field.name)} {field.type}" for field in fields)
        return Survey(files, [f'"{self.files[0].file.path}": {_format(bodies[0])} JSON; {columns}'])

    def _body_of(self, head: Head) -> Body:
        start = len(codecs.BOM_UTF8) * head.text.startswith(codecs.BOM_UTF8)
        format = _detected(head, start) if self.options.format == "auto" else self.options.format
        if format == ARRAY:
            first = _LINE.search(head.text, start)
            if first and not first[0].startswith(b"["):
                raise InvalidDataError(f'"{head.content.file.path}" is no JSON array')
            format, start = (format, first.start() + 1) if first else (LINES, start)
        return Body(head.content, JsonFraming(format), start, None, self.options.max_line_size)

    def _sample(self, heads: Sequence[Head], bodies: Sequence[Body]) -> Iterator[tuple[Chunk, JsonFraming]]:
        firsts = list(map(first_rows, heads, bodies))
        for head, body, text in zip(heads, bodies, firsts, strict=True):
            if not self.options.rejects_rows:  # Or the keys of such rows would just seem to be missing.
                head.check_encoding(body.start, body.start + len(text))
        for are_lines, run in groupby(
            zip(bodies, firsts, strict=True), lambda pair: _format(pair[0]) == LINES
        ):
            texts = [text for _, text in run]
            for chunk in joined(texts) if are_lines else map(Chunk.of, texts):
                yield chunk, JsonFraming(LINES if are_lines else VALUES)
        for head, body, text in zip(heads, bodies, firsts, strict=True):
            row_bytes = len(text) / max(text.count(b"\n"), text.count(b"},"), 1)
            wanted = math.inf if self.options.sample_size < 0 else self.options.sample_size * row_bytes
            # The first value may be longer than the head.
            for chunk in later_rows(head, body, len(heads), wanted if text.strip() else len(head.text) + 1):
                yield chunk, JsonFraming(LINES if _format(body) == LINES else VALUES)

    def _parser(self, seen: Mapping[str, Seen], are_records: bool) -> tuple[JsonParser, dict[int, str]]:
        options, cautions = self.options, {}
        orders = date_orders((each.evidence for each in seen.values()), options)
        keys = [name for name, _ in options.columns] or list(seen)
        spellings = []
        for position, key in enumerate(keys):
            own = seen.get(key) or Seen(0)
            type = options.columns[position][1] if options.columns else None
            spelling = own.spelling(options, orders, type)
            if spelling.doubt:
                place = f'"{self.files[0].file.path}", column "{printable(key)}"'
                cautions[position] = f"{place} is not read as a date, since {spelling.doubt}"
                spelling = Spelling(type or VARCHAR, is_guessed=type is None)
            spellings.append(spelling)
        parser = JsonParser(
            JsonFraming(LINES),
            options.rejects_rows,
            tuple(keys) if are_records else None,
            tuple(unique_names(key or f"C{position}" for position, key in enumerate(keys))),
            tuple(spellings),
            refuses_other_keys=not options.columns,
        )
        return parser, cautions


def _format(body: Body) -> str:
    assert isinstance(body.framing, JsonFraming)
    return body.framing.format


def _detected(head: Head, start: int) -> str:
    """Detect a file's format. It is lines if they are values; the first may be damaged and the last cut."""
    lines = [found[0] for found in islice(_LINE.finditer(head.text, start), _LINES_TRIED)]
    if not lines or (lines[0].startswith(b"[") and not (lines[1:] and _is_value(lines[0]))):
        return ARRAY if lines else LINES
    is_opening = lines[0].rstrip().endswith((b"{", b"[", b",", b":"))
    return LINES if _is_value(lines[0]) or (not is_opening and any(map(_is_value, lines[1:]))) else VALUES


def _is_value(line: bytes) -> bool:
    try:
        json.loads(decoded(line))
    except (ValueError, RecursionError):
        return False
    return True


def _values_in(chunk: Chunk, parser: JsonParser, path: str) -> list[Any]:
    """Parse a chunk's sound values. Python's parser is given them without what only DuckDB allows."""
    values, keeps_digits = [], has_long_reals(chunk.text())
    for rows in parser.rows_of(chunk, [0]):
        if rows.count:
            try:
                values += _parsed(rows.texts(0, 0, rows.count), keeps_digits=keeps_digits)
            except RecursionError:
                raise InvalidDataError(f'A value in "{path}" is nested too deeply') from None
    return values


def _parsed(values: Vector, *, keeps_digits: bool) -> list[Any]:
    if keeps_digits:  # Minifying would round long numbers.
        with suppress(ValueError):
            return list(json.loads(_as_array(values), parse_float=real_number))
    text = _as_array(Projection([minified(VALUE)])(Batch(values.rows, {VALUE.id: values}))[0].flat())
    try:
        return list(json.loads(text))
    except ValueError:  # Python knows one spelling of each, and integers of only so many digits.
        return list(json.loads(_ODD_NUMBER.sub(lambda found: found[1] or "0.5", text)))


def _as_array(values: Vector) -> str:
    return f"[{','.join(text or 'null' for text in to_arrow(values).to_pylist())}]"
