"""Names Python's classes in messages as their users write them."""

from types import NoneType


def class_name(kind: type) -> str:
    if kind is NoneType:
        return "None"
    return f"numpy.{kind.__name__}" if kind.__module__ == "numpy" else kind.__name__


def with_article(kind: type) -> str:
    """Name a value of a class.

    >>> import uuid
    >>> [with_article(kind) for kind in (int, str, uuid.UUID, type(None))]
    ['an int', 'a str', 'a UUID', 'None']
    """
    name = class_name(kind)
    return name if kind is NoneType else f"{'an' if name[0].lower() in 'aeio' else 'a'} {name}"
