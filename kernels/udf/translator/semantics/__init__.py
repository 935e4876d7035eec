"""What Python's operators and built-ins do with each type that a routine can hold."""

from pelton.kernels.udf.translator.semantics import (
    deques,
    hashing,
    iterators,
    lists,
    literals,
    mappings,
    maths,
    numbers,
    numpy_scalars,
    objects,
<<<<<<< HEAD
    sequences,
    sets,
    slices,
    sorting,
=======
    states,
>>>>>>> 42f603e (Add window functions in Python, and let states hold texts and containers)
    tables,
    texts,
    times,
    views,
)

<<<<<<< HEAD
__all__ = [
    "deques",
    "hashing",
    "iterators",
    "lists",
    "literals",
    "mappings",
    "maths",
    "numbers",
    "numpy_scalars",
    "objects",
    "sequences",
    "sets",
    "slices",
    "sorting",
    "tables",
    "texts",
    "times",
    "views",
]
=======
__all__ = ["maths", "numbers", "numpy_scalars", "objects", "states", "tables", "texts", "times"]
>>>>>>> 42f603e (Add window functions in Python, and let states hold texts and containers)
