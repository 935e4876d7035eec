"""The size of Arrow data that comes from outside, and so may have any layout."""

import pyarrow as pa

_VIEWS = (pa.string_view(), pa.binary_view())
_VIEW_BYTES = 16


def size_of(batch: pa.RecordBatch) -> int:
    """Return the bytes that a batch's rows take, estimated for views, which older pyarrows can't measure."""
    try:
        return int(batch.nbytes)
    except pa.ArrowTypeError:
        return sum(map(_column_size, batch.columns))


def _column_size(array: pa.Array) -> int:
    try:
        return int(array.nbytes)
    except pa.ArrowTypeError:
        whole = int(array.get_total_buffer_size())
    if array.type not in _VIEWS or not len(array):
        return whole
    # A slice shares its buffers with the rest of the array, so it counts for its share of the rows.
    return whole * len(array) * _VIEW_BYTES // int(array.buffers()[1].size)
