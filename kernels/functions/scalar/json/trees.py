"""JSON as Python's dicts and lists, for the functions that recurse."""

import json
from collections.abc import Callable
from functools import wraps
from typing import Any

from pelton.kernels.functions.scalar.per_row import per_row
from pelton.planner.errors import DataError


class Number(bytes):
    """A JSON number as it is written, which is how DuckDB would write it."""


def parsed(text: str) -> Any:
    def number(spelling: str) -> Number:
        return Number(spelling.encode())

    return json.loads(text, parse_int=number, parse_float=number, parse_constant=number)


def written(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{json.dumps(key)}:{written(part)}" for key, part in value.items()) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(written, value))}]"
    return value.decode() if isinstance(value, Number) else json.dumps(value)


def per_document(body: Callable[..., Any]) -> Callable[..., Any]:
    """Declare a body over one row's texts, which it parses."""

    @wraps(body)
    def guarded(*texts: Any) -> Any:
        try:
            return body(*texts)
        except (RecursionError, ValueError):
            raise DataError(
                "The JSON is nested too deeply, or spells NaN or Infinity in another way"
            ) from None

    return per_row(can_fail=True)(guarded)
