"""The options of `write_parquet`, `write_csv` and COPY."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, ClassVar

from pelton.config.setting_values import Size
from pelton.io.commit.targets import Mode
from pelton.io.filesystem import formats
from pelton.io.filesystem.options import ANYTHING, CHARACTER, FORMAT, SEPARATOR, TEXT, TEXTS, Checked, Options
from pelton.io.output.naming import checked_pattern, is_unique
from pelton.planner.common.allowed import SWITCH, Between, OneOf, Phrase
from pelton.planner.common.frozen import frozen
from pelton.planner.errors import (
    BinderException,
    NotImplementedException,
)
from pelton.planner.urls import without_credentials

_LINE_ENDS = {"\n": "\n", "\r\n": "\r\n", "\\n": "\n", "\\r\\n": "\r\n"}
_PATTERN = Checked("a file's name, with no / or \\, and no . or _ at its start", checked_pattern)


@frozen
class WriteOptions(Options):
    ignored = ("use_tmp_file", "preserve_order")
    lacking: ClassVar[tuple[str, ...]] = ("file_extension", "return_files")

    partition_by: Annotated[tuple[str, ...], TEXTS] = ()
    write_partition_columns: Annotated[bool, SWITCH] = False
    mode: Annotated[str, OneOf(*(mode.value for mode in Mode))] = Mode.ERROR
    filesystem: Annotated[object, ANYTHING] = None
    filename_pattern: Annotated[str, _PATTERN] = ""
    per_thread_output: Annotated[bool, SWITCH] = False
    file_size_bytes: Annotated[int | None, Size()] = None

    @property
    def is_divided(self) -> bool:
        """Whether they ask for a folder of files, whatever the path."""
        return bool(self.partition_by) or self.per_thread_output or self.file_size_bytes is not None

    def __post_init__(self) -> None:
        if self.mode == Mode.OVERWRITE_PARTITIONS and not self.partition_by:
            raise BinderException("The mode overwrite_partitions needs partition_by")
        if self.per_thread_output and self.partition_by:
            raise NotImplementedException("per_thread_output together with partition_by is not supported")
        if self.mode == Mode.APPEND and self.filename_pattern and not is_unique(self.filename_pattern):
            raise BinderException("The mode append needs {uuid} in filename_pattern")


@frozen
class ParquetOptions(WriteOptions):
    lacking = (
        *WriteOptions.lacking,
        "field_ids",
        "kv_metadata",
        "encryption_config",
        "row_groups_per_file",
        "row_group_size_bytes",
    )

    compression: Annotated[
        str,
        Phrase("snappy", "zstd", "gzip", "brotli", "lz4", "none", uncompressed="none", lz4_raw="lz4"),
        "codec",
    ] = "snappy"
    compression_level: Annotated[int | None, Between(-100, 22, whole=True)] = None
    row_group_size: Annotated[int, Between(1, 1 << 26, whole=True)] = 122_880


@frozen
class DeltaOptions(ParquetOptions):
    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("write_partition_columns", "filename_pattern", "per_thread_output"):
            if getattr(self, name):
                raise NotImplementedException(f"The option {name} is not supported for Delta Lake")


@frozen
class LineOptions(WriteOptions):
    """The options of writing JSON Lines, which CSV has too."""

    lacking = (*WriteOptions.lacking, "array", "prefix", "suffix")

    compression: Annotated[str, Phrase("auto", "none", "gzip", "zstd", uncompressed="none")] = "auto"
    dateformat: Annotated[str, FORMAT, "date_format"] = ""
    timestampformat: Annotated[str, FORMAT, "timestamp_format"] = ""


@frozen
class CsvOptions(LineOptions):
    header: Annotated[bool, SWITCH] = True
    delim: Annotated[str | None, SEPARATOR, "sep", "delimiter"] = None
    quote: Annotated[str, CHARACTER, "quotechar"] = '"'
    escape: Annotated[str, CHARACTER, "escapechar"] = ""
    nullstr: Annotated[str, TEXT, "null", "na_rep"] = ""
    new_line: Annotated[str, Checked("'\\n' or '\\r\\n'", _LINE_ENDS.__getitem__)] = "\n"
    force_quote: Annotated[tuple[str, ...], TEXTS] = ()
    escape_formulas: Annotated[bool, SWITCH] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        delimiter = self.delim or ","
        if delimiter in (self.quote, self.escape) or delimiter in self.nullstr:
            raise BinderException(
                "The delimiter can't be the quote or the escape too, nor be part of nullstr"
            )


def _sheet_name(name: str) -> str:
    if not re.fullmatch(r"(?!')[^\[\]:*?/\\\0-\x1f]+(?<!')", name) or len(name.encode("utf-16-le")) > 2 * 31:
        raise ValueError
    return name


@frozen
class ExcelOptions(WriteOptions):
    lacking = (*WriteOptions.lacking, "file_size_bytes", "sheet_row_limit")

    sheet: Annotated[
        str, Checked("1 to 31 characters, with none of []:*?/\\ and no ' at an end", _sheet_name)
    ] = "Sheet1"
    header: Annotated[bool, SWITCH] = True


_OPTIONS: dict[str, type[WriteOptions]] = {
    formats.PARQUET: ParquetOptions,
    "delta": DeltaOptions,
    formats.CSV: CsvOptions,
    formats.JSON: LineOptions,
    formats.XLSX: ExcelOptions,
}
_COPY_MODES = {mode.value: mode for mode in Mode if mode is not Mode.ERROR}


def copy_options(path: str, given: Mapping[str, object]) -> WriteOptions:
    """Parse COPY's options. As in DuckDB, it is CSV unless the name tells, and one file is replaced."""
    rest, path = dict(given), without_credentials(path)
    named = str(rest.pop("format", "") or formats.format_of(path) or formats.CSV).lower()
    options = next((each for format, each in _OPTIONS.items() if format.lower() == named), None)
    if options is None:
        raise NotImplementedException(f"COPY to the format {named} is not supported")
    try:
        modes = [mode for name, mode in _COPY_MODES.items() if SWITCH.parse(rest.pop(name, False))]
    except ValueError:
        raise BinderException(f"Each of {', '.join(_COPY_MODES)} in COPY must be {SWITCH}") from None
    if len(modes) + ("mode" in rest) > 1:
        raise BinderException(f"COPY takes only one of mode, {', '.join(_COPY_MODES)}")
    parsed = options.of(f"COPY to {named}", {"mode": modes[0].value if modes else None} | rest)
    is_as_parsed = (
        modes or options is DeltaOptions or "mode" in rest or parsed.is_divided or path.endswith("/")
    )
    return parsed if is_as_parsed else replace(parsed, mode=Mode.OVERWRITE)
