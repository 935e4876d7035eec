"""What the functions do with an array of texts and one pattern."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pelton.kernels.functions.scalar.regexes.arrow_searches import Haystack, Spans
from pelton.kernels.functions.scalar.regexes.patterns import (
    group_count,
    naming,
    of_glob,
    prepared,
    replacement_parts,
)
from pelton.planner.errors import InvalidDataError


def matches(texts: Any, pattern: str, options: str) -> Any:
    return pc.match_substring_regex(texts, prepared(pattern, options))


def matches_fully(texts: Any, pattern: str, options: str) -> Any:
    return pc.match_substring_regex(texts, rf"\A{prepared(pattern, options)}\z")


def matches_glob(texts: Any, glob: str) -> Any:
    return pc.match_substring_regex(texts, of_glob(glob))


def extract(texts: Any, pattern: str, group: int, options: str) -> Any:
    pattern, found = prepared(pattern, options), pa.nulls(len(texts), texts.type)
    if group <= group_count(pattern):
        found = pc.struct_field(pc.extract_regex(texts, naming(pattern, [group])), 0)
    if not found.null_count:
        return found
    return pc.coalesce(
        found, texts if "k" in options else pc.if_else(texts.is_valid(), pa.scalar("", texts.type), texts)
    )


def replace(texts: Any, pattern: str, replacement: str, options: str) -> Any:
    pattern = prepared(pattern, options)
    parts = replacement_parts(replacement, pattern)
    if "g" in options:
        return pc.replace_substring_regex(texts, pattern, replacement)
    # Arrow's own limit on replacements would match a second time, without the surrounding text.
    haystack, groups = Haystack(texts), {0, *(part for part in parts if isinstance(part, int))}
    hits, spans = haystack.search(pattern, groups, haystack.starts, haystack.ends)
    pieces = [
        haystack.slices(haystack.starts[hits], spans[0].starts),
        *[haystack.slices(*spans[part][:2]) if isinstance(part, int) else part for part in parts],
        haystack.slices(spans[0].ends, haystack.ends[hits]),
        "",
    ]
    typed = [pa.scalar(piece, pa.large_string()) if isinstance(piece, str) else piece for piece in pieces]
    replaced = pc.replace_with_mask(haystack.texts, pa.array(hits), pc.binary_join_element_wise(*typed))
    return pc.if_else(texts.is_valid(), replaced, None)


def extract_all(texts: Any, pattern: str, group: int, options: str) -> Any:
    """List each text's matches. Each round finds the next match in every text that may have one."""
    haystack, pattern = Haystack(texts), prepared(pattern, options)
    rows = np.flatnonzero(~haystack.is_null & (group >= 0))
    places, reported = haystack.starts[rows], group if 0 <= group <= group_count(pattern) else 0
    pieces: list[tuple[Any, Spans]] = []
    while len(rows) or not pieces:
        hits, spans = haystack.search(
            pattern, {0, reported}, places, haystack.ends[rows], is_resumed=bool(pieces)
        )
        if reported != group and hits.any():
            raise InvalidDataError(f"The pattern has {group_count(pattern)} groups, and so no group {group}")
        rows, whole, wanted = rows[hits], spans[0], spans[reported]
        starts, ends = (np.where(wanted.present, bound, whole.starts) for bound in wanted[:2])
        pieces.append((rows, Spans(starts, ends, wanted.present)))
        places = np.where(
            whole.ends > whole.starts, whole.ends, haystack.after_character(whole.ends, haystack.ends[rows])
        )
        unfinished = places <= haystack.ends[rows]
        rows, places = rows[unfinished], places[unfinished]
    return haystack.lists(pieces)


def split(texts: Any, pattern: str, options: str) -> Any:
    """Split each text at the matches. An empty match where a piece starts splits off one character."""
    haystack = Haystack(texts)
    rows = np.flatnonzero(~haystack.is_null if pattern else haystack.ends > haystack.starts)
    pattern, rows = prepared(pattern, options), rows[~haystack.is_null[rows]]
    places = haystack.starts[rows]
    pieces: list[tuple[Any, Spans]] = []
    while len(rows) or not pieces:
        ends = haystack.ends[rows]
        hits, spans = haystack.search(pattern, [0], places, ends, is_resumed=bool(pieces))
        cuts, resumptions = ends.copy(), ends.copy()
        cuts[hits], resumptions[hits] = spans[0][:2]
        is_stuck, stepped = resumptions == places, np.minimum(haystack.after_character(places, ends), ends)
        cuts[is_stuck] = resumptions[is_stuck] = stepped[is_stuck]
        pieces.append((rows, Spans(places, cuts, np.ones(len(rows), bool))))
        goes_on = hits & ~(is_stuck & (cuts == ends))
        rows, places = rows[goes_on], resumptions[goes_on]
    return haystack.lists(pieces)
