"""What Python's operators and built-ins do with each type that a routine can hold."""

from pelton.kernels.udf.translator.semantics import (
    maths,
    numbers,
    numpy_scalars,
    objects,
    tables,
    texts,
    times,
)

__all__ = ["maths", "numbers", "numpy_scalars", "objects", "tables", "texts", "times"]
