"""Supersteps in which only the vertices that have just changed take part.

Each vertex keeps the least message that it has had. One that is *awake* sends `send(value, weights, edge)`
along each of its edges, where `value` is what it held when the superstep began. So after k supersteps the
values are those of the best paths of at most k edges. The global aggregator counts the work that the awake
vertices have, and the flood ends when there is none.

A superstep with much work runs on all the workers, which combine messages by an atomic minimum. Those with
little run back to back in one kernel, so a long chain costs no hand-over for each hop. Some graphs wake each
vertex many times. Once that shows, and unless supersteps are being counted, the rest goes least value first,
which wakes each at most once more.
"""

import ctypes
from collections.abc import Callable
from functools import cache

from pelton.kernels.compiler.declare import Kernel, helper
from pelton.kernels.compiler.memory import I64, U8, U32, Record
from pelton.kernels.compiler.primitives import atomic_minimum, prefetch
from pelton.kernels.operators.graph.adjacency import EDGES_AHEAD
from pelton.kernels.operators.graph.heap import Heap, pop_least, raise_entry
from pelton.kernels.operators.graph.supersteps import STEPS_PER_SPLIT, Graph
from pelton.kernels.operators.graph.workers import Shared, zeroed
from pelton.kernels.vectors import moves
from pelton.kernels.vectors.buffers import HeapBuffer
from pelton.planner.types import BIGINT_MAX

UNREACHED = BIGINT_MAX

Send = Callable[[int, I64, int], int]

_STEPS_BETWEEN_PAUSES = 1 << 22
_PASSES_BEFORE_ORDERING = 10
# After a shared superstep, every vertex's flag is read, this many to a step.
_FLAGS_PER_STEP = 16
_LOOKAHEAD = 8

_KERNEL = """\
from {module} import {name} as send
from pelton.kernels.operators.graph.flooding import {body}, Flood
from pelton.kernels.operators.graph.heap import Heap
from pelton.kernels.compiler.memory import I64, U8, U32
def kernel({parameters}):
    return {body}(send, {arguments})
"""


class Flood(Record):
    """`woken` lists the `count` awake vertices. A superstep's `senders` and what they held, `sent`, are cut
    into splits at `cuts`. One of `shared_steps` or more is left to the workers."""

    count: int
    supersteps: int
    most_supersteps: int
    steps: int
    shared_steps: int
    woken: int


def flood(graph: Graph, send: Send, source: int, most_supersteps: int | None = None) -> Shared:
    """Each vertex's value, as 64 bits: 0 at `source`, and UNREACHED where no message came."""
    workers, vertices = graph.workers, graph.vertices
    values, sent = graph.per_vertex(I64), graph.per_vertex(I64)
    woken, senders = graph.per_vertex(U32), graph.per_vertex(U32)
    awake, cuts = zeroed(workers, vertices), workers.memory(I64.width * (graph.steps // STEPS_PER_SPLIT + 2))
    moves.count_up.of(I64)(values.address, UNREACHED, 0, vertices)
    ctypes.c_int64.from_address(values.address + I64.width * source).value = 0
    ctypes.c_uint32.from_address(woken.address).value = source
    record = HeapBuffer.of(Flood.size)
    state = Flood.view(record)
    state.count, state.woken = 1, woken.address
    state.most_supersteps = BIGINT_MAX if most_supersteps is None else min(most_supersteps, BIGINT_MAX)
    state.shared_steps = max(2 * STEPS_PER_SPLIT, vertices // _FLAGS_PER_STEP)
    arrays = (*graph.arrays, values, awake, senders, sent, cuts)
    addresses = [each if isinstance(each, int) else each.address for each in arrays]
    while state.count and state.supersteps < state.most_supersteps:
        workers.check_interrupt()
        if most_supersteps is None and state.steps > _PASSES_BEFORE_ORDERING * graph.steps:
            _finish_in_order(graph, send, state, addresses)
        elif splits := _kernel(advance, send)(record, *addresses):
            workers.run(_kernel(send_split, send), splits, splits * STEPS_PER_SPLIT, *arrays)
            state.count = moves.select(awake.address, awake.address, vertices, True, woken.address)
    graph.supersteps += state.supersteps
    return values


def _finish_in_order(graph: Graph, send: Send, state: Flood, addresses: list[int]) -> None:
    *edges, values, awake, senders, sent, _ = addresses
    places, record = graph.per_vertex(U32), HeapBuffer.of(Heap.size)
    heap = Heap.view(record)
    heap.keys, heap.items, heap.places = sent, senders, places.address
    while _kernel(settle, send)(record, state.woken, state.count, *edges, values, awake):
        state.count = 0
        graph.workers.check_interrupt()
    state.count = 0


@cache
def _kernel(body: Callable[..., int], send: Send) -> Kernel:
    """The kernel that runs `body`, with `send` compiled into it."""
    kinds = {name: kind for name, kind in body.__annotations__.items() if name not in ("send", "return")}
    parameters = ", ".join(f"{name}: {kind.__name__}" for name, kind in kinds.items())
    source = _KERNEL.format(
        module=send.__module__,
        name=send.__name__,
        body=body.__name__,
        parameters=parameters,
        arguments=", ".join(kinds),
    )
    return Kernel(source, len(kinds))


@helper
def advance(
    send: Send,
    state: Flood,
    starts: I64,
    neighbours: U32,
    weights: I64,
    values: I64,
    awake: U8,
    senders: U32,
    sent: I64,
    cuts: I64,
) -> int:
    """Run supersteps for a while. If one is left to the workers, returns its number of splits."""
    woken, pause = U32(state.woken), state.steps + _STEPS_BETWEEN_PAUSES
    while state.count and state.supersteps < state.most_supersteps and state.steps < pause:
        count, steps, splits, next_cut = state.count, 0, 0, 0
        for at in range(count):
            if steps >= next_cut:
                cuts[splits] = at
                splits, next_cut = splits + 1, steps + STEPS_PER_SPLIT
            vertex = woken[at]
            senders[at], sent[at], awake[vertex] = vertex, values[vertex], 0
            steps += 1 + starts[vertex + 1] - starts[vertex]
        cuts[splits] = count
        state.supersteps += 1
        state.steps += steps
        if steps >= state.shared_steps and splits > 1:
            return splits
        changed = 0
        for at in range(count):
            for edge in range(starts[senders[at]], starts[senders[at] + 1]):
                target, message = neighbours[edge], send(sent[at], weights, edge)
                if message < values[target]:
                    values[target] = message
                    if not awake[target]:
                        awake[target], woken[changed] = 1, target
                        changed += 1
        state.count = changed
    return 0


@helper
def send_split(
    send: Send,
    split: int,
    starts: I64,
    neighbours: U32,
    weights: I64,
    values: I64,
    awake: U8,
    senders: U32,
    sent: I64,
    cuts: I64,
) -> int:
    end = cuts[split + 1]
    for at in range(cuts[split], end):
        coming = starts[senders[min(at + _LOOKAHEAD, end - 1)]]
        prefetch(neighbours + coming)
        prefetch(weights + coming)
        value = sent[at]
        for edge in range(starts[senders[at]], starts[senders[at] + 1]):
            target, message = neighbours[edge], send(value, weights, edge)
            prefetch(values + neighbours[edge + EDGES_AHEAD])
            # Values only fall, so an old one costs a needless atomic. Both writes are read after the job.
            if message < values[target]:
                atomic_minimum(values + target, message)
                awake[target] = 1
    return 0


@helper
def settle(
    send: Send,
    heap: Heap,
    woken: U32,
    count: int,
    starts: I64,
    neighbours: U32,
    weights: I64,
    values: I64,
    awake: U8,
) -> int:
    """Add `count` woken vertices to the heap, and send from the least for a while. Returns its size."""
    for at in range(count):
        raise_entry(heap, woken[at], values[woken[at]], True)
    steps = 0
    while heap.count and steps < _STEPS_BETWEEN_PAUSES:
        vertex = pop_least(heap)
        value, awake[vertex] = values[vertex], 0
        steps += 1 + starts[vertex + 1] - starts[vertex]
        for edge in range(starts[vertex], starts[vertex + 1]):
            target, message = neighbours[edge], send(value, weights, edge)
            if message < values[target]:
                raise_entry(heap, target, message, not awake[target])
                values[target], awake[target] = message, 1
    return heap.count
