"""Cuts row groups into splits where there are too few for the workers, and sizes their batches."""

from collections.abc import Sequence
from itertools import pairwise

from pelton.io.parquet import codecs
from pelton.io.parquet.layout import FileColumns, RowGroup
from pelton.kernels.vectors.vector import MOST_BATCH_ROWS

# A row group's number, and the first row and the end of a range of it.
Split = tuple[int, int, int]

_SPLITS_PER_WORKER = 4
_LEAST_SPLIT_ROWS, _LEAST_SPLIT_BYTES = MOST_BATCH_ROWS, 64 << 20
_LEAST_LEAF_BYTES, _MOST_LEAF_BYTES = 1 << 20, 16 << 20
# A leaf is in memory as stored, decompressed, decoded and as levels, and the last batch may still be held.
_LEAF_SHARE = 1 / 8


def splits_of(columns: FileColumns, numbers: Sequence[int], files: int, workers: int) -> list[Split]:
    """Return the splits of these row groups, in a table of this many such files."""
    sizes = [columns.group_rows[number] for number in numbers]
    wanted, total = _SPLITS_PER_WORKER * workers * (workers > 1), sum(sizes) * files
    splits: list[Split] = []
    for number, rows in zip(numbers, sizes, strict=True):
        parts = max(wanted * rows // total, 1)
        if parts > 1:
            parts = min(parts, _most_parts(columns.row_group(number)))
        splits += [(number, *ends) for ends in pairwise(rows * part // parts for part in range(parts + 1))]
    return splits


def _most_parts(group: RowGroup) -> int:
    """Count the parts that are worth a task. It must be cheap to pass over the pages before each."""
    for leaf in (leaf for column in group.columns for leaf in column.leaves()):
        chunk = group.chunks[leaf.number]
        # Without an index, each page's header is read, and for a list its levels too.
        is_dear = group.file.store or (leaf.levels.depth and chunk.codec not in codecs.ON_DEMAND)
        if is_dear and chunk.offset_index < 0:
            return 1
    by_bytes = sum(decoded_sizes(group)) // _LEAST_SPLIT_BYTES
    return min(max(group.rows // _LEAST_SPLIT_ROWS, by_bytes, 1), group.rows)


def decoded_sizes(group: RowGroup) -> list[int]:
    return [chunk.decoded_size for chunk in group.chunks.values()]


def leaf_bytes_for(share: float) -> int:
    """Return how much of one leaf a batch should have, in a task that has this much working memory."""
    return int(min(max(share * _LEAF_SHARE, _LEAST_LEAF_BYTES), _MOST_LEAF_BYTES))


def most_batch_rows(group: RowGroup, leaf_bytes: int = _MOST_LEAF_BYTES) -> int:
    """Return how many of the row group's average rows a batch has room for."""
    return max(leaf_bytes * group.rows // max([1, *decoded_sizes(group)]), 1)
