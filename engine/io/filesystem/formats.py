"""The formats of files, and how their names give them away."""

import posixpath

PARQUET, CSV, JSON, ARROW = "Parquet", "CSV", "JSON", "Arrow"
XLSX, WORKBOOKS = "XLSX", (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

FORMATS = {
    **dict.fromkeys([".parquet", ".pq", ".parq"], PARQUET),
    **dict.fromkeys([".arrow", ".arrows", ".feather", ".ipc"], ARROW),
    **dict.fromkeys([".csv", ".tsv", ".tab", ".psv"], CSV),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], JSON),
    ".txt": CSV,
    **dict.fromkeys(WORKBOOKS, XLSX),
}
# These are as often notes and settings as they are data.
AMBIGUOUS = (".json", ".txt", *WORKBOOKS)
# Text can be read through these.
READABLE_COMPRESSIONS = {
    **dict.fromkeys([".gz", ".gzip"], "gzip"),
    **dict.fromkeys([".zst", ".zstd"], "zstd"),
    **dict.fromkeys([".bz2", ".bzip2"], "bz2"),
    ".lz4": "lz4",
}
# The others are known too, so that such a file is refused and not passed over.
COMPRESSIONS = READABLE_COMPRESSIONS | {
    f".{name}": name
    for name in ("br", "brotli", "snappy", "sz", "xz", "lzma", "lzo", "deflate", "zlib", "z", "zip", "7z")
}
# A Parquet file starts with the magic, and its trailer is the footer's length and the magic again.
PARQUET_MAGIC, PARQUET_TRAILER_BYTES = b"PAR1", 8
# By a file's first four bytes. The last is an Arrow stream's.
SIGNATURES = {PARQUET_MAGIC: PARQUET, b"ARRO": ARROW, b"\xff\xff\xff\xff": ARROW}


def suffixes(path: str) -> tuple[str, str]:
    """The extension that tells the format, and the compression that one after it tells.

    >>> suffixes("in/a.b.CSV.gz"), suffixes("in.d/part-0")
    (('.csv', 'gzip'), ('', ''))
    """
    stem, last = posixpath.splitext(path.lower())
    return (posixpath.splitext(stem)[1], COMPRESSIONS[last]) if last in COMPRESSIONS else (last, "")


def format_of(path: str) -> str | None:
    return FORMATS.get(suffixes(path)[0])
