"""Where patterns match in a whole array of texts. Places are offsets into the array's bytes."""

from collections.abc import Callable, Collection
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pelton.kernels.functions.scalar.regexes.patterns import naming

# The least first byte of a character of two, three and four bytes.
_LONGER_LEADS = 0xC0, 0xE0, 0xF0


class Spans(NamedTuple):
    """Where a group matched in each text. `present` is false where it took no part in the match."""

    starts: Any
    ends: Any
    present: Any


class Haystack:
    def __init__(self, texts: Any) -> None:
        self.texts = texts = texts.cast(pa.large_string())
        offsets = np.frombuffer(texts.buffers()[1], np.int64)[texts.offset :][: len(texts) + 1]
        self.starts, self.ends = offsets[:-1], offsets[1:]
        self._data = texts.buffers()[2] or pa.py_buffer(b"")
        self.is_null = texts.is_null().to_numpy(zero_copy_only=False)

    def slices(self, starts: Any, ends: Any, present: Any = None) -> Any:
        """The texts between places that ascend, or NULL where not `present`."""
        mask = None if present is None else ~present
        return self._with_gaps(starts, ends).take(pa.array(2 * np.arange(len(starts)), mask=mask))

    def search(
        self, pattern: str, groups: Collection[int], starts: Any, ends: Any, *, is_resumed: bool = False
    ) -> tuple[Any, dict[int, Spans]]:
        """Which of the ranges hold a match, and for those, the spans of the groups in the first.

        A resumed search starts a byte early and skips that byte, so that `^` and `\\b` see what went before.
        """
        named = (r"\A\C\C*?" if is_resumed else "") + naming(pattern, groups)
        starts = starts - is_resumed
        found = pc.extract_regex_span(self._with_gaps(starts, ends), named).take(2 * np.arange(len(starts)))
        hits = found.is_valid().to_numpy(zero_copy_only=False)
        found, starts, spans = found.drop_null(), starts[hits], {}
        for group in groups:
            span = found.field(f"g{group}")
            present = span.is_valid().to_numpy(zero_copy_only=False)
            offsets, lengths = (pc.list_element(span, at).fill_null(0).to_numpy() for at in (0, 1))
            spans[group] = Spans(starts + offsets, starts + offsets + lengths, present)
        return hits, spans

    def after_character(self, places: Any, ends: Any) -> Any:
        """The places a character on. Within one, where `\\B` can match, DuckDB steps a byte at a time."""
        data, inside, after = np.frombuffer(self._data, np.uint8), np.flatnonzero(places < ends), places + 1
        after[inside] += np.searchsorted(_LONGER_LEADS, data[places[inside]], side="right")
        return after

    def lists(self, pieces: list[tuple[Any, Spans]]) -> Any:
        """A list for each text. Each piece adds a span to the lists of some rows."""
        rows = np.concatenate([rows for rows, _ in pieces])
        order = np.argsort(rows, kind="stable")
        spans = [np.concatenate(parts)[order] for parts in zip(*[spans for _, spans in pieces], strict=True)]
        offsets = np.searchsorted(rows[order], np.arange(len(self.texts) + 1))
        return pa.LargeListArray.from_arrays(offsets, self.slices(*spans), mask=pa.array(self.is_null))

    def _with_gaps(self, starts: Any, ends: Any) -> Any:
        """The ranges as an array, with no copy: a NULL after each covers the bytes up to the next."""
        count = max(2 * len(starts) - 1, 0)
        offsets = np.stack([starts, ends], axis=1).ravel() if count else np.zeros(1, np.int64)
        buffers = [pa.py_buffer(b"\x55" * (count // 8 + 1)), pa.py_buffer(offsets), self._data]
        return pa.Array.from_buffers(pa.large_string(), count, buffers)


def for_each_value(compute: Callable[..., Any], texts: Any, *arguments: Any) -> Any:
    """Call `compute`, which takes constants after its texts, with arguments of which any may be an array."""
    at = next((at for at, argument in enumerate(arguments) if isinstance(argument, pa.Array)), None)
    if at is None:
        return compute(texts, *arguments)
    is_known = reduce(
        pc.and_, [each.is_valid() for each in (texts, *arguments) if isinstance(each, pa.Array)]
    )
    encoded = pc.if_else(is_known, arguments[at], None).dictionary_encode()
    codes = encoded.indices.fill_null(-1).to_numpy()
    order = np.argsort(codes, kind="stable")
    bounds = np.searchsorted(codes[order], np.arange(len(encoded.dictionary) + 1))
    results = []
    for value, start, end in zip(encoded.dictionary.to_pylist(), bounds, bounds[1:], strict=False):
        own = [
            each.take(order[start:end]) if isinstance(each, pa.Array) else each
            for each in (texts, *arguments)
        ]
        own[at + 1] = value
        results.append(for_each_value(compute, *own))
    if not results:
        return pa.nulls(len(texts))
    places = np.argsort(order) - bounds[0]
    known = next((result.type for result in results if result.type != pa.null()), pa.null())
    return pa.concat_arrays([result.cast(known) for result in results]).take(
        pa.array(places, mask=places < 0)
    )
