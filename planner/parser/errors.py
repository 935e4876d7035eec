"""Errors that point into the text of a statement."""

from pelton.planner.errors import (
    BinderException,
    Error,
    NotImplementedException,
    ParserException,
)
from pelton.planner.parser.tree import Node
from pelton.planner.urls import redacted_at

_EXCERPT_RADIUS = 50
# What people call the constructs whose classes' names would puzzle them.
_CONSTRUCTS = {"Executing": "A partial result of EXECUTE", "NamedArgument": "A named argument"}


def syntax_error(text: str, start: int, end: int) -> Error:
    """The error for the token `text[start:end]`."""
    (shown, first), (_, last) = redacted_at(text, start), redacted_at(text, end)
    near = shown[first : max(last, first + 1)][:40]
    return ParserException(f'Syntax error at or near "{near}"{excerpt(text, start)}')


def not_supported(node: Node, construct: str | None = None) -> Error:
    """The refusal of `construct`, by default the one that `node` stands for."""
    kind = type(node).__name__
    construct = construct or _CONSTRUCTS.get(kind) or kind.upper()
    return error_at(node, f"{construct} is not supported", NotImplementedException)


def error_at(node: Node, message: str, kind: type[Error] = BinderException) -> Error:
    """An error that shows where `node` is in its statement, or else where the nearest known place is."""
    lineage = list(node.lineage())
    if text := lineage[-1].source:
        for nearby in lineage:
            for part in nearby.walk():
                if part.place is not None:
                    return kind(message + excerpt(text, part.place))
    return kind(message)


def excerpt(text: str, offset: int) -> str:
    r"""The line of `text` around `offset`, with a caret beneath.

    >>> print(excerpt("SELECT 1,\n  oops", 12).lstrip())
    LINE 2:   oops
              ^
    """
    text, offset = redacted_at(text, offset)  # Before it is cut, after which a URL can't be told.
    start = text.rfind("\n", 0, offset) + 1
    before, after = text[start:offset], text[offset : offset + _EXCERPT_RADIUS + 1].partition("\n")[0]
    if len(before) > _EXCERPT_RADIUS:
        before = "..." + before[-_EXCERPT_RADIUS:]
    if len(after) > _EXCERPT_RADIUS:
        after = after[:_EXCERPT_RADIUS] + "..."
    line = text.count("\n", 0, start) + 1
    lead = f"LINE {line}: {before}".replace("\t", " ")
    return f"\n\n{lead}{after}\n{' ' * len(lead)}^"
