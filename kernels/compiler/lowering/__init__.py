"""Teaches Numba the pointers, records, texts, 128-bit integers and primitives. Imports Numba."""

from pelton.kernels.compiler.lowering import (
    access,
    c_library,
    files,
    integers,
    lanes,
    raw_memory,
    snappy,
    texts,
    words,
)

__all__ = ["access", "c_library", "files", "integers", "lanes", "raw_memory", "snappy", "texts", "words"]
