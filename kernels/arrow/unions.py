"""Arrow's unions, beside the struct of a tag and the members in which Pelton holds one.

Arrow's have no NULLs of their own. So a NULL union and a NULL member look alike there, as from DuckDB.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa


def as_struct(unions: pa.UnionArray) -> pa.StructArray:
    first, rows, buffers = unions.offset, len(unions), unions.buffers()
    codes = np.frombuffer(buffers[1] or b"", np.int8, first + rows)[first:]
    is_dense = unions.type.mode == "dense"
    places = np.frombuffer(buffers[2] or b"", np.int32, first + rows)[first:] if is_dense else np.arange(rows)
    tags, is_null, members = np.zeros(rows, np.uint8), np.ones(rows, bool), []
    for tag, code in enumerate(unions.type.type_codes):
        is_own, values = codes == code, unions.field(tag)
        values = as_struct(values) if isinstance(values, pa.UnionArray) else values
        if values.type in (pa.string_view(), pa.binary_view()):  # pyarrow can't take from these.
            values = values.cast(pa.large_binary())
        members.append(values.take(pa.array(places, mask=~is_own)))
        tags[is_own] = tag
        is_null &= members[-1].is_null().to_numpy(zero_copy_only=False)
    names = list(map(str, range(1 + len(members))))
    return pa.StructArray.from_arrays([pa.array(tags), *members], names, mask=pa.array(is_null))


def as_union(tags: pa.Array, members: Sequence[pa.Array], names: Sequence[str]) -> pa.UnionArray:
    """A sparse union. Its members must be NULL wherever their tag is."""
    # pyarrow can't make a union of slices.
    whole = [pa.concat_arrays([member]) for member in members]
    return pa.UnionArray.from_sparse(
        pa.array(tags.fill_null(0).to_numpy().astype(np.int8)), whole, list(names)
    )
