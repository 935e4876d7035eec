"""Gives a file's columns, and the fields within them, the names that the table has for them now."""

import copy
from collections.abc import Sequence

from pelton.io.lakes.snapshot import LakeField
from pelton.io.parquet.footer import Footer
from pelton.io.parquet.layout import Branch, Leaf, Node
from pelton.planner import types
from pelton.planner.logical.tables import Field
from pelton.planner.types import Family, SqlType, nested_types

# Writers leave out some annotations, and then the table's type says what the stored values mean.
_REINTERPRETED: dict[tuple[SqlType, SqlType], SqlType] = {
    (types.TIMESTAMP, types.TIMESTAMPTZ): types.TIMESTAMPTZ,
    (types.TIMESTAMPTZ, types.TIMESTAMP): types.TIMESTAMP,
    (types.TIMESTAMP_NS, types.TIMESTAMPTZ): types.TIMESTAMPTZ_NS,
    (types.TIMESTAMP_NS, types.TIMESTAMPTZ_NS): types.TIMESTAMPTZ_NS,
    (types.TIMESTAMPTZ_NS, types.TIMESTAMP): types.TIMESTAMP_NS,
    (types.TIMESTAMPTZ_NS, types.TIMESTAMP_NS): types.TIMESTAMP_NS,
    (types.BLOB, types.VARCHAR): types.VARCHAR,
}


def renamed(footer: Footer, wanted: Sequence[LakeField]) -> Footer:
    own = copy.copy(footer)
    names, own.nodes = _matched(footer.nodes, wanted)
    own.fields = [Field(name, node.type) for name, node in zip(names, own.nodes, strict=True)]
    own.forget_columns()
    return own


def _matched(nodes: Sequence[Node], wanted: Sequence[LakeField]) -> tuple[list[str], list[Node]]:
    """Name each node. One that the table has dropped gets a name that no later column can have."""
    ids = [-1 if each.field_id is None else each.field_id for each in nodes]
    by_id = {each.id: each for each in wanted if each.id is not None}
    by_name = {name.lower(): each for each in wanted for name in each.stored_names}
    goes_by_id = by_id and any(id >= 0 for id in ids)
    names, matched = list[str](), list[Node]()
    for node, id in zip(nodes, ids, strict=True):
        found = by_id.pop(id, None) if goes_by_id else by_name.pop(node.label.lower(), None)
        names.append(found.name if found else f"\0{len(names)}")
        matched.append(_retyped(node, found) if found else node)
    return names, matched


def _retyped(node: Node, wanted: LakeField) -> Node:
    if isinstance(node, Leaf):
        is_bare_uuid = (node.type, node.width, wanted.type) == (types.BLOB, 16, types.UUID)
        type = types.UUID if is_bare_uuid else _REINTERPRETED.get((node.type, wanted.type), node.type)
        return node._replace(type=type)
    if node.type.family is not wanted.type.family:
        return node
    if node.type.family is Family.STRUCT:
        names, children = _matched(node.children, wanted.children)
        type = nested_types.struct_of(names, [child.type for child in children])
        return node._replace(type=type, children=tuple(children))
    (element,) = node.children
    if node.type.is_list:
        element = _retyped(element, wanted.children[0])
        return node._replace(type=nested_types.list_of(element.type), children=(element,))
    assert isinstance(element, Branch)
    pair = tuple(map(_retyped, element.children, wanted.children))
    type = nested_types.map_of(*(each.type for each in pair))
    return node._replace(
        type=type, children=(element._replace(type=nested_types.element_of(type), children=pair),)
    )
