"""The parent's work after a stage's last row: sizing shared structures, and having them filled."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from pelton.kernels.joining.index import Index, IndexShape
from pelton.kernels.joining.key_filter import KeyFilter
from pelton.kernels.joining.keys import is_one_word, key_layout
from pelton.kernels.joining.ranges import index_bytes
from pelton.memory.arena import Lease
from pelton.memory.mapping import Block
from pelton.memory.rows import Rows
from pelton.planner.errors import DataError
from pelton.planner.physical.pipelines import Build, Columns
from pelton.runtime.job_run import complete
from pelton.runtime.reorder import Output
from pelton.runtime.scheduler import Scheduler
from pelton.sinks.build import Bounds, BuildChunk, Built, ClearIndex, FillIndex, FillRanges
from pelton.sinks.concatenate import Concatenate, concatenated_shape

# Copying a row, or clearing its slots, costs this much of what a pipeline spends on one.
_COPY_SHARE = 0.2

# Where more build rows than this share each key, searching them by the join's inequalities is faster.
_LONGEST_CHAIN_WALKED = 24


def concatenate(
    scheduler: Scheduler, parts: Sequence[tuple[Rows, Lease]], columns: Columns
) -> tuple[Rows, Lease]:
    if len(parts) == 1:
        return parts[0]
    chunks, leases = [chunk for chunk, _ in parts], [lease for _, lease in parts]
    types = [column.type for column in columns]
    shape = concatenated_shape(chunks, types)
    lease = scheduler.lease(shape.size)
    stored = Rows(lease.block, shape)
    complete(scheduler, Concatenate(chunks, types, stored), shape.rows * _COPY_SHARE, [lease, *leases])
    return stored, lease


def build_index(scheduler: Scheduler, sink: Build, outputs: list[Output]) -> tuple[Built, list[Lease]]:
    """Empties `outputs`, so that the chunks are free before the index needs its memory."""
    chunks: list[BuildChunk] = [output.value for output in outputs]
    stored, lease = concatenate(
        scheduler, [(each.value.stored, each.lease) for each in outputs], sink.columns
    )
    outputs.clear()
    leases = [lease]

    def block(size: int) -> Block:
        leases.append(scheduler.lease(size))
        return leases[-1].block

    rows = stored.shape.rows
    shape = IndexShape.choose(
        rows,
        key_layout(sink.keys, sink.nulls_match),
        _bounds(chunks, 0) if is_one_word(sink.keys, sink.nulls_match) else None,
        tracks_matches=sink.tracks_matches,
    )
    chosen = {key: KeyFilter.choose(rows, _bounds(chunks, key)) for key, most in sink.filters if rows < most}
    filters = {key: (key_filter, block(key_filter.size)) for key, key_filter in chosen.items()}
    built = Built(
        sink, stored, shape, block(shape.offsets()[-1]), filters, any(c.has_null_key for c in chunks)
    )
    complete(scheduler, ClearIndex(built, scheduler.settings.workers), shape.slots * _COPY_SHARE / 16, leases)
    complete(scheduler, FillIndex(built), rows / 2, leases)
    if sink.bounds and rows > _LONGEST_CHAIN_WALKED * Index.view(leases[-1].address).slots_used > 0:
        ranged = replace(built, ranges=block(index_bytes(rows)))
        with suppress(DataError):  # A bounded value fails for some row, which a pair might never reach.
            complete(scheduler, FillRanges(ranged), rows, leases)
            return ranged, leases
    return built, leases


def _bounds(chunks: Sequence[BuildChunk], key: int) -> Bounds:
    """Any range will do where there is no value."""
    known = [chunk.bounds[key] for chunk in chunks if key in chunk.bounds] or [(0, 0)]
    return min(least for least, _ in known), max(greatest for _, greatest in known)
