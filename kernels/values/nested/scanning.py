"""Finding the items of a nested value. These stay within its bytes whatever they are, as under a NULL."""

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import Text
from pelton.kernels.compiler.primitives import make_text
from pelton.planner.types import END_TAG, FLOAT_TAG, INTERVAL_TAG, NESTED_TAG, NULL_TAG, TEXT_TAG, ZERO_TAG

FLOAT_ITEM_BYTES = 9
INTERVAL_ITEM_BYTES = 25


@helper
def token_end(items: Text, start: int) -> int:
    """The end of a plain item, or of the tag that opens or closes a nested one."""
    tag, end = items.data[start], start + 1
    if tag > INTERVAL_TAG:
        end += 0 if tag == NULL_TAG else max(tag - ZERO_TAG, ZERO_TAG - 1 - tag)
    elif tag == TEXT_TAG:
        while end < len(items) and items.data[end] != END_TAG:
            end += 1
        end += 1
    elif tag >= FLOAT_TAG:
        end = start + (FLOAT_ITEM_BYTES if tag == FLOAT_TAG else INTERVAL_ITEM_BYTES)
    return min(end, len(items))


@helper
def item_end(items: Text, start: int) -> int:
    """The end of the item at `start`, which is `start` itself if there are no more."""
    end, depth = start, 0
    while end < len(items):
        depth += (items.data[end] == NESTED_TAG) - (items.data[end] == END_TAG)
        end = token_end(items, end)
        if depth <= 0:
            break
    return end


@helper
def after_items(items: Text, start: int, count: int) -> int:
    while count > 0 and start < len(items):
        start, count = item_end(items, start), count - 1
    return start


@helper
def count_items(items: Text) -> int:
    start, count = 0, 0
    while start < len(items):
        start, count = item_end(items, start), count + 1
    return count


@helper
def between(items: Text, start: int, end: int) -> Text:
    return make_text(items.data + start, max(end - start, 0))


@helper
def is_present(item: Text) -> bool:
    """Whether an item isn't NULL. No bytes at all count as a NULL too."""
    return len(item) > 0 and item.data[0] != NULL_TAG
