"""The formats of files, and how their names give them away."""

import posixpath

PARQUET, CSV, JSON, ARROW = "Parquet", "CSV", "JSON", "Arrow"

# In the order in which a folder's files are preferred: its data often lies beside notes and manifests.
FORMATS = {
    **dict.fromkeys([".parquet", ".pq", ".parq"], PARQUET),
    **dict.fromkeys([".arrow", ".arrows", ".feather", ".ipc"], ARROW),
    **dict.fromkeys([".csv", ".tsv", ".tab", ".psv"], CSV),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], JSON),
    ".txt": CSV,
}
COMPRESSIONS = {".gz": "gzip", ".zst": "zstd", ".zstd": "zstd", ".bz2": "bz2"}
# A Parquet file starts with the magic, and its trailer is the footer's length and the magic again.
PARQUET_MAGIC, PARQUET_TRAILER_BYTES = b"PAR1", 8


def suffixes(path: str) -> tuple[str, str]:
    """The extension that tells the format, and the compression that one after it tells.

    >>> suffixes("in/a.b.CSV.gz"), suffixes("in.d/part-0")
    (('.csv', 'gzip'), ('', ''))
    """
    stem, last = posixpath.splitext(path.lower())
    return (posixpath.splitext(stem)[1], COMPRESSIONS[last]) if last in COMPRESSIONS else (last, "")


def format_of(path: str) -> str | None:
    return FORMATS.get(suffixes(path)[0])
