"""CREATE SEQUENCE's options, and ALTER SEQUENCE."""

from collections.abc import Mapping

from pelton.planner.binder.scope.schemas import changed_name, split_name
from pelton.planner.errors import CatalogException, ParserException
from pelton.planner.logical.catalog import TEMPORARY, Catalog, Progression
from pelton.planner.logical.statements import Nothing, OwnSequence, Statement
from pelton.planner.parser.errors import error_at, not_supported
from pelton.planner.parser.tree import Node

_LEAST, _GREATEST = -(2**63), 2**63 - 1


def bind_progression(node: Node, options: Mapping[str, int | None]) -> Progression:
    given = {word: number for word, number in options.items() if number is not None}
    for word, number in given.items():
        if not _LEAST <= number <= _GREATEST:
            raise error_at(node, f"{word} must fit in a BIGINT")
    if not (increment := given.get("INCREMENT", 1)):
        raise error_at(node, "INCREMENT must not be zero", ParserException)
    least = given.get("MINVALUE", 1 if increment > 0 else _LEAST)
    greatest = given.get("MAXVALUE", _GREATEST if increment > 0 else -1)
    if least >= greatest:
        raise error_at(node, f"MINVALUE ({least}) must be less than MAXVALUE ({greatest})", ParserException)
    if not least <= (start := given.get("START", least if increment > 0 else greatest)) <= greatest:
        raise error_at(
            node, f"START ({start}) must be from MINVALUE ({least}) to MAXVALUE ({greatest})", ParserException
        )
    return Progression(start, increment, least, greatest, "CYCLE" in given)


def bind_ownership(node: Node, catalog: Catalog) -> Statement:
    name, owner = changed_name(node.this, catalog, "sequence"), changed_name(node.args["owner"], catalog)
    if not catalog.holds(name, "sequence"):
        if node.args["if_exists"]:
            return Nothing()
        raise error_at(node.this, f'The sequence "{name}" was not found', CatalogException)
    if not catalog.holds(owner, "table"):
        raise error_at(node.args["owner"], f'Table "{owner}" not found', CatalogException)
    if len({split_name(each, catalog)[0] == TEMPORARY for each in (name, owner)}) > 1:
        raise not_supported(node, "A sequence and its owner of which only one is temporary")
    return OwnSequence(name, owner)
