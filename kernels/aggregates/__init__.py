"""The built-in aggregates, one file to a family."""

from pelton.kernels.declare import load_package


def load() -> None:
    load_package(__name__)
