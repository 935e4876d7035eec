"""Writes CSV."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from pelton.io.filesystem.formats import suffixes
from pelton.io.output.options import CsvOptions
from pelton.io.text.writer import LineEncoding, LineStyle, compression_of, formatted
from pelton.kernels.arrow.arrays import to_arrow
from pelton.kernels.vectors.raw import vector_of
from pelton.planner.errors import BinderException, suggestion
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Column, Expr
from pelton.planner.types import BOOLEAN, VARCHAR


def as_csv(
    names: Sequence[str], columns: Sequence[Column], options: CsvOptions, path: str
) -> tuple[list[Expr], LineEncoding]:
    """Return the expressions that spell a row's values, and the encoding that makes a file of them."""
    compression, values = compression_of(options, path), [formatted(column, options) for column in columns]
    delimiter = options.delim or ("\t" if suffixes(path)[0] in (".tsv", ".tab") else ",")
    forced = set(map(str.lower, options.force_quote))
    for name in forced - {"*", *map(str.lower, names)}:
        raise BinderException(f'force_quote names "{name}", which is no column.{suggestion(name, names)}')
    style = LineStyle(
        ["", *[delimiter] * (len(names) - 1), options.new_line],
        options.nullstr,
        ["*" in forced or name.lower() in forced for name in names],
        [options.escape_formulas and not (each.type.is_numeric or each.type is BOOLEAN) for each in values],
        delimiter,
        options.quote,
        options.escape or options.quote,
    )
    # `pa.array` would import pandas.
    titles = pa.record_batch([to_arrow(vector_of([name], VARCHAR)) for name in names], names)
    header = replace(style, are_guarded=[options.escape_formulas] * len(names)).lines(titles)
    last_null_row = _last_null_row(style, values)
    encoding = LineEncoding(style, [header] * options.header, compression, ".csv", last_null_row)
    return [cast(value, VARCHAR) for value in values], encoding


def _last_null_row(style: LineStyle, values: Sequence[Expr]) -> bytes:
    """Spell a row of NULLs with a pair of quotes, if possible where no reader takes them for empty text."""
    if style.null or len(values) < 2:
        return b""
    place = next((at for at, value in enumerate(values) if not value.type.is_text), 0) + 1
    return "".join([*style.around[:place], style.quote * 2, *style.around[place:]]).encode()
