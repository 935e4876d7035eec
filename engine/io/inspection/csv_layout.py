"""`sniff_csv`: what `read_csv` detects in a file, and a call that reads it the same way."""

import re
from collections.abc import Mapping, Sequence
from functools import partial

from pelton.io.csv.layout import Layout, detect_layout
from pelton.io.csv.options import CsvOptions
from pelton.io.csv.parser import CsvParser
from pelton.io.csv.table import CsvTable
from pelton.io.filesystem.formats import CSV
from pelton.io.filesystem.listing import Files
from pelton.io.inspection.facts import FactsTable, Row
from pelton.io.text.chunks import LINE_BREAK, Body
from pelton.io.text.guessing import is_moment
from pelton.io.text.samples import Head, head_of
from pelton.io.text.table import TextFile
from pelton.kernels.formats.text.spellings import Spelling
from pelton.planner.errors import InvalidDataError, NotImplementedException
from pelton.planner.types import BOOLEAN, DATE, UBIGINT, VARCHAR, Family
from pelton.planner.types.nested_types import list_of, struct_of

_COLUMNS = {
    **dict.fromkeys(["Delimiter", "Quote", "Escape", "NewLineDelimiter", "Comment"], VARCHAR),
    "SkipRows": UBIGINT,
    "HasHeader": BOOLEAN,
    "Columns": list_of(struct_of(["name", "type"], [VARCHAR, VARCHAR])),
    **dict.fromkeys(["DateFormat", "TimestampFormat", "UserArguments", "Prompt"], VARCHAR),
}
_ISO_DATE = "%Y-%m-%d"
# The detected columns take the place of these in a prompt, and a file system has no text.
_UNSHOWN = (
    "columns",
    "names",
    "column_names",
    "types",
    "dtypes",
    "column_types",
    "auto_detect",
    "filesystem",
)
_OTHER_SPELLINGS = {
    "sep": "delim",
    "delimiter": "delim",
    "date_format": "dateformat",
    "timestamp_format": "timestampformat",
}


def sniff_csv(name: str, patterns: Sequence[str], options: Mapping[str, object]) -> FactsTable:
    given = {option: value for option, value in options.items() if option != "force_match"}
    parsed = CsvOptions.of(f"{name}()", given)
    source = Files(patterns, parsed.filesystem)
    files = source.listed(CSV)
    if len(files) > 1:
        raise NotImplementedException(f"{name}() of more than one file is not supported")
    (text,) = CsvTable(name, source, files, parsed).texts
    for doubt in text.doubts.values():
        raise InvalidDataError(doubt)
    row = _facts(files[0].name, head_of(files[0].file, parsed.encoding, 1), text, parsed, given)
    return FactsTable(name, _COLUMNS, [row], partial(source.listed, CSV), files)


def _facts(path: str, head: Head, text: TextFile, options: CsvOptions, given: Mapping[str, object]) -> Row:
    head, layout = detect_layout(head, options)
    parser = text.parser
    assert isinstance(parser, CsvParser)
    quote, escape = _quoting(head, parser, given)
    line_end = LINE_BREAK.search(head.text, max(len(layout.lead) - 2, 0))
    date = next((each.formats or (_ISO_DATE,) for each in parser.spellings if each.type is DATE), (None,))[0]
    times = [
        each.formats
        for each in parser.spellings
        if each.type.family in (Family.TIMESTAMP, Family.TIMESTAMPTZ)
    ]
    detected = {
        "auto_detect": False,
        "delim": parser.syntax.delimiter,
        "quote": quote,
        "escape": escape,
        "new_line": repr(line_end[0].decode() if line_end else "\n")[1:-1],
        "skip": layout.title_lines,
        "comment": parser.syntax.comment,
        "header": layout.header is not None,
        "columns": {field.name: field.type.name for field in text.fields},
        "dateformat": date,
        "timestampformat": next((formats[0] for formats in times if formats), None),
    }
    shown = {option: given[option] for option in sorted(given) if option not in _UNSHOWN}
    told = {_OTHER_SPELLINGS.get(option, option) for option in shown}
    prompted = {
        option: value for option, value in detected.items() if option not in told and value is not None
    }
    if not _is_plain(head, layout, text, parser):  # No options say all that detection has found.
        prompted = {option: value for option, value in given.items() if option != "filesystem"}
    marks = [detected[option] or "(empty)" for option in ("delim", "quote", "escape", "new_line", "comment")]
    columns = [{"name": field.name, "type": field.type.name} for field in text.fields]
    prompt = f"FROM read_csv({', '.join(filter(None, [_sql(path), _arguments(prompted | shown)]))});"
    formats = date, detected["timestampformat"]
    values = (
        *marks,
        layout.title_lines,
        detected["header"],
        columns,
        *formats,
        _arguments(shown) or None,
        prompt,
    )
    return dict(zip(_COLUMNS, values, strict=True))


def _quoting(head: Head, parser: CsvParser, given: Mapping[str, object]) -> tuple[str, str]:
    """The quote and the escape, each left out if the whole file has been seen to have no use for it."""
    quote, escape = parser.syntax.quote, parser.syntax.escape
    if not head.is_whole or not quote:
        return quote, escape
    is_quoted = "quote" in given or quote.encode() in head.text
    is_escaped = "escape" in given or (escape + quote).encode() in head.text
    return quote * is_quoted, escape * is_escaped


def _is_plain(head: Head, layout: Layout, text: TextFile, parser: CsvParser) -> bool:
    """Whether a dialect, the columns' types and a format each for dates and timestamps describe the file."""
    formats = {(each.type is DATE, each.formats) for each in parser.spellings if is_moment(each.type)}
    has_plain_values = all(
        (each.point, each.group) == (Spelling.point, Spelling.group)
        and (is_moment(each.type) or not each.formats)
        for each in parser.spellings
    )
    has_one_format = len(formats) == len(dict(formats)) and all(len(own) <= 1 for _, own in formats)
    is_all_rows = type(text.body) is Body and text.body.end is None and not layout.units_line
    has_notes = parser.shape.skips_notes and re.search(rb"[\r\n]#", head.text)
    has_empty_rows = parser.shape.skips_empty and re.search(rb'[\r\n][,;|\t "]+[\r\n]', head.text)
    has_one_line_end = len(set(LINE_BREAK.findall(head.text))) <= 1
    is_irregular = (
        layout.skips_space
        or parser.spare
        or parser.shape.least < parser.shape.width
        or has_notes
        or has_empty_rows
    )
    return has_plain_values and has_one_format and is_all_rows and has_one_line_end and not is_irregular


def _arguments(options: Mapping[str, object]) -> str:
    return ", ".join(f"{option}={_sql(value)}" for option, value in options.items())


def _sql(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_sql(key)}: {_sql(own)}" for key, own in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_sql, value))}]"
    return (
        "'" + value.replace("'", "''") + "'"
        if isinstance(value, str)
        else str(value).lower().replace("none", "NULL")
    )
