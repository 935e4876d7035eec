"""Functions for presenting results, which are seldom run on many rows, and so are plain Python."""

import itertools
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

from pelton.kernels.declarations.scalar import Overload, arrow


def per_row(
    names: str = "",
    *overloads: Overload,
    examples: Mapping[str, object] | None = None,
    can_fail: bool = False,
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Declare a body over one row's Python values. A constant arrives in its raw form, and NULL never
    does."""

    def declare(body: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(body)
        def over_arrays(*arguments: Any) -> Any:
            import pyarrow as pa

            columns = [a.to_pylist() if isinstance(a, pa.Array) else itertools.repeat(a) for a in arguments]
            return pa.array([None if None in row else body(*row) for row in zip(*columns, strict=False)])

        return arrow(names, *overloads, examples=examples, can_fail=can_fail)(over_arrays)

    return declare
