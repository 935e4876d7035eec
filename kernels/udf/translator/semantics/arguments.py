"""Matching a built-in's arguments to its parameters."""

from pelton.kernels.udf.translator.values import Abstract, UnsupportedError


def named(
    names: tuple[str, ...], given: tuple[Abstract, ...], keywords: dict[str, Abstract]
) -> dict[str, Abstract]:
    """The arguments that were given, by position or by keyword, under their names."""
    if len(given) > len(names) or not keywords.keys() <= set(names[len(given) :]):
        raise UnsupportedError(f"arguments other than {', '.join(names)}")
    return dict(zip(names, given, strict=False)) | keywords
