"""Arrow's lists, structs and maps as vectors."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pelton.kernels.expression import nested_columns
from pelton.kernels.values.nested.spans import Spans
from pelton.kernels.vectors.vector import DictionaryVector, Vector
from pelton.planner.types import Family, SqlType
from pelton.planner.types.nested_types import element_of

Reading = Callable[[pa.Array, SqlType], Vector | DictionaryVector]


def nested_vector(array: pa.Array, type: SqlType, valid: int, read: Reading) -> Vector:
    """Convert a nested Arrow array to a vector, using `read` for the arrays within it."""
    if type.family is Family.STRUCT:
        parts = zip(array.flatten(), type.children, strict=True)
        return nested_columns.structs_of([read(*part).flat() for part in parts], len(array), type, valid)
    if pa.types.is_map(array.type):
        array = as_entries(array)
    offsets = np.zeros(len(array) + 1, np.int32)
    np.cumsum(pc.list_value_length(array).fill_null(0).to_numpy(), out=offsets[1:])
    values = read(array.flatten(), element_of(type)).flat()
    return nested_columns.lists_of(Spans(offsets.ctypes.data, len(array), values.rows), values, type, valid)


def as_entries(maps: pa.Array) -> pa.Array:
    """Maps as lists of structs, which more of pyarrow can take."""
    entries = maps.values
    return pa.Array.from_buffers(
        pa.list_(entries.type), len(maps), maps.buffers()[:2], offset=maps.offset, children=[entries]
    )
