"""Spells out each use of a window that a WINDOW clause names."""

from pelton.planner.errors import ParserException
from pelton.planner.parser.errors import error_at
from pelton.planner.parser.shapes import unbracketed
from pelton.planner.parser.syntax import Over
from pelton.planner.parser.tree import Node


def spell_out_windows(statement: Node) -> None:
    for window in list(statement.find_all(Over)):
        _spell_out(window, ())


def _spell_out(window: Node, users: tuple[int, ...]) -> None:
    if not window.this:
        return
    name, base = window.name, _definition(window)
    if id(base) in users:
        raise error_at(window, f'The window "{name}" refers to itself', ParserException)
    _spell_out(base, (*users, id(window)))
    if base.args.get("unit") and not window.args.get("is_bare"):
        raise error_at(
            window,
            f'The window "{name}" has a frame, so it can only be used without brackets',
            ParserException,
        )
    for part, value in base.copy().args.items():
        if value and window.args.get(part):
            raise error_at(
                window, f'The {part.upper()} BY of the window "{name}" can\'t be replaced', ParserException
            )
        if value:
            window.set(part, value)
    window.set("this", None)
    window.set("is_bare", None)


def _definition(window: Node) -> Node:
    owner = window.parent
    while owner is not None:
        # ORDER BY after brackets belongs to the query within them.
        query = unbracketed(owner)
        found = [
            each for each in query.args.get("windows") or () if each.alias.lower() == window.name.lower()
        ]
        if len(found) > 1:
            raise error_at(found[1], f'The window "{window.name}" is defined twice', ParserException)
        if found:
            definition: Node = found[0].this
            return definition
        owner = owner.parent
    raise error_at(window, f'The window "{window.name}" was not found', ParserException)
