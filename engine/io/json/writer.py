"""Writes JSON Lines."""

import json
from collections.abc import Sequence

from pelton.io.output.options import LineOptions
from pelton.io.text.writer import LineEncoding, LineStyle, compression_of, formatted
from pelton.kernels.functions.scalar.json.making import to_json
from pelton.planner.logical.expressions import Column, Expr


def as_json_lines(
    names: Sequence[str], columns: Sequence[Column], options: LineOptions, path: str
) -> tuple[list[Expr], LineEncoding]:
    """Return the expressions that spell a row's values, and the encoding that makes a file of them."""
    keys = (f"{',' if at else '{'}{json.dumps(name, ensure_ascii=False)}:" for at, name in enumerate(names))
    style = LineStyle([*keys, "}\n"], "null", [False] * len(names), [False] * len(names))
    encoding = LineEncoding(style, (), compression_of(options, path), ".json")
    return [to_json(formatted(column, options)) for column in columns], encoding
