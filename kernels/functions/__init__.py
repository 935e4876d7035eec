"""The built-in scalar functions, operators and casts, one file to a family."""

from pelton.kernels.declare import load_package


def load() -> None:
    load_package(__name__)
