"""Definitions as the SQL in which a stored database keeps them, and back. Nothing here looks up a name."""

from collections.abc import Iterable, Sequence
from typing import cast

from pelton.planner.binder.function.macros import Overload
from pelton.planner.binder.function.sequences import SEQUENCE_FUNCTIONS
from pelton.planner.binder.statement.creations import macro_of
from pelton.planner.binder.statement.inspection import text_of
from pelton.planner.errors import NotImplementedException
from pelton.planner.logical.catalog import Macro, View
from pelton.planner.parser import parse, syntax
from pelton.planner.parser.fragments import fragment
from pelton.planner.parser.tree import Node
from pelton.planner.urls import without_credentials


def stored_text(definition: object) -> str:
    """Spell an expression, or a view's query."""
    if (text := getattr(definition, "written", None) or text_of(definition)) is None:
        raise NotImplementedException("This definition can't be written as SQL, so it can't be stored")
    literals = cast("Node", definition).find_all(syntax.Literal)
    words = [
        text,
        *(each.name for each in literals),
        *(each.name for each in cast("Node", definition).find_all(syntax.Identifier)),
    ]
    if any(without_credentials(each) != each for each in words):
        raise NotImplementedException(
            "A definition that holds a password or a key can't be stored. Make it TEMPORARY"
        )
    return text


def expression_from(text: str, sequences: Iterable[str] = ()) -> Node:
    """Parse an expression, whose calls of sequences are pinned to these, in the order of `pinned_in`."""
    node = fragment(text, "expression").node
    calls = (call for call in node.find_all(syntax.Call) if call.name.lower() in SEQUENCE_FUNCTIONS)
    for call, name in zip(calls, sequences, strict=False):
        call.sequence = name
    return node


def pinned_in(default: object) -> list[str]:
    calls = cast("Node", default).find_all(syntax.Call)
    return [call.sequence or "" for call in calls if call.name.lower() in SEQUENCE_FUNCTIONS]


def view_from(name: str, text: str, column_names: Sequence[str], materialization: object) -> View:
    return View(
        name, _creation(f"VIEW v AS {text}").args["query"], tuple(column_names), None, materialization
    )


def overload_texts(macro: Macro) -> list[str]:
    return [stored_text(cast("Overload", each).body.parent) for each in macro.overloads]


def macro_from(name: str, overloads: Sequence[str]) -> Macro:
    node = _creation(f"MACRO m {', '.join(overloads)}")
    return macro_of(node, name, node.args["overloads"])


def _creation(text: str) -> Node:
    (statement,) = parse(f"CREATE {text}")
    return statement.node
