"""A binary heap of vertices, least key first, in which a key can be lowered."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I64, U32, Record


class Heap(Record):
    """A heap's arrays: `keys` and `items` go by position, and `places` has each item's position."""

    count: int
    keys: int
    items: int
    places: int


@helper
def _put(heap: Heap, place: int, item: int, key: int) -> None:
    I64(heap.keys)[place], U32(heap.items)[place], U32(heap.places)[item] = key, item, place


@helper
def raise_entry(heap: Heap, item: int, key: int, is_new: bool) -> None:
    """Add `item`, or give it a lower key."""
    keys, place = I64(heap.keys), heap.count if is_new else U32(heap.places)[item]
    heap.count += int(is_new)
    while place:
        parent = place - 1 >> 1
        if keys[parent] <= key:
            break
        _put(heap, place, U32(heap.items)[parent], keys[parent])
        place = parent
    _put(heap, place, item, key)


@helper
def pop_least(heap: Heap) -> int:
    keys, items = I64(heap.keys), U32(heap.items)
    heap.count = last = heap.count - 1
    least, item, key, place = items[0], items[last], keys[last], 0
    while 2 * place + 1 < last:
        child = 2 * place + 1
        child += int(keys[child + 1] < keys[child]) & int(child + 1 < last)
        if keys[child] >= key:
            break
        _put(heap, place, items[child], keys[child])
        place = child
    _put(heap, place, item, key)
    return least
