"""Arrow's lists, structs and maps as nested vectors. A child is converted only if it is asked for."""

from collections.abc import Callable
from itertools import starmap
from typing import TypeVar

import numpy as np
import pyarrow as pa

from pelton.kernels.compiler.declare import kernel
from pelton.kernels.compiler.memory import I32, I64, U32, Pointer, window
from pelton.kernels.vectors.assembling import masked
from pelton.kernels.vectors.nested import ListVector, StructVector
from pelton.kernels.vectors.spans import Spans, offsets_for
from pelton.kernels.vectors.vector import AnyVector
from pelton.planner.types import Family, SqlType
from pelton.planner.types.nested_types import element_of

Offsets = TypeVar("Offsets", bound=Pointer[int])
Reading = Callable[[pa.Array, SqlType], AnyVector]


def nested_vector(array: pa.Array, type: SqlType, valid: int, read: Reading) -> AnyVector:
    """Convert a nested Arrow array to a vector, using `read` for the arrays within it."""
    rows = len(array)
    if type.family is Family.STRUCT:
        # Flattening makes each field NULL wherever the struct is.
        parts = zip(array.flatten(), type.children, strict=True)
        return StructVector(type, rows, list(starmap(read, parts)), valid)
    spans, values = _elements(array)
    child = read(values, element_of(type))
    return masked(ListVector.of_offsets(type, rows, spans.offsets, spans.items, child, 0, array), valid)


def _elements(lists: pa.Array) -> tuple[Spans, pa.Array]:
    """The spans and the elements of a slice of lists. There may be some under a NULL."""
    rows = len(lists)
    if pa.types.is_fixed_size_list(lists.type):
        size = lists.type.list_size
        return Spans.even(rows, size), lists.values.slice(lists.offset * size, rows * size)
    if isinstance(lists, pa.ListViewArray | pa.LargeListViewArray):
        lengths = lists.value_lengths().fill_null(0).to_numpy()
        lists = pa.LargeListArray.from_arrays(np.append(0, lengths.cumsum()), lists.flatten())
    pointer = I64 if pa.types.is_large_list(lists.type) else I32
    own, offsets = lists.buffers()[1].address + pointer.width * lists.offset, offsets_for(rows)
    spans = Spans.counted(offsets, rows, _from_zero.of(pointer)(own, rows, offsets))
    return spans, lists.values.slice(int.from_bytes(window(own, pointer.width), "little"), spans.items)


@kernel
def _from_zero(offsets: Offsets, rows: int, shifted: U32) -> int:
    for index in range(rows + 1):
        shifted[index] = offsets[index] - offsets[0]
    return offsets[rows] - offsets[0]
