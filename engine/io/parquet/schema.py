"""A file's columns as trees, by the format's rules for lists and maps, legacy layouts included.

A group that is annotated as a list or a map but isn't laid out as one is read as the struct that it is.
"""

from collections.abc import Callable, Iterator
from itertools import count
from typing import NamedTuple

from pelton.io.parquet import annotations, thrift
from pelton.io.parquet.annotations import Typing, annotation_of, leaf_of, number_in
from pelton.io.parquet.layout import Branch, Leaf, Levels, Node
from pelton.io.parquet.metadata import StoredSchema
from pelton.kernels.formats.parquet.levels import MAX_LEVEL
from pelton.planner import types
from pelton.planner.common.naming import unique_names
from pelton.planner.types import nested_types

_REQUIRED, _OPTIONAL, _REPEATED = range(3)


class _Element(NamedTuple):
    fields: thrift.Struct
    name: str
    repetition: int
    children: list["_Element"]


def columns_of(
    stored: StoredSchema, typing: Typing, change: Callable[[Leaf], Leaf] | None = None
) -> list[Node]:
    """Return the top-level columns. Any `change` is made to each leaf before its branches are typed."""
    root, *others = stored.elements()
    remaining = iter(others)
    try:
        tree, builder = _tree(root, remaining), _Builder(typing, change)
        if next(remaining, None) is not None:
            raise ValueError("its schema has columns that belong nowhere")
        return [builder.node(each, each.name, Levels(), is_nested=False) for each in tree.children]
    except RecursionError:
        raise ValueError("its schema is nested too deeply") from None


def _tree(fields: thrift.Struct, remaining: Iterator[thrift.Struct]) -> _Element:
    (kind, name), children = fields.get(annotations.NAME, (0, b"")), []
    repetition = number_in(fields, annotations.REPETITION) or _REQUIRED
    for _ in range(number_in(fields, annotations.CHILDREN) or 0):
        if (child := next(remaining, None)) is None:
            raise ValueError("its schema lacks columns")
        children.append(_tree(child, remaining))
    if kind != thrift.BINARY or repetition not in (_REQUIRED, _OPTIONAL, _REPEATED):
        raise ValueError("its schema is malformed")
    return _Element(fields, name.decode(), repetition, children)


class _Builder:
    def __init__(self, typing: Typing, change: Callable[[Leaf], Leaf] | None) -> None:
        self._typing, self._change, self._numbers = typing, change, count()

    def node(self, element: _Element, name: str, outer: Levels, *, is_nested: bool = True) -> Node:
        if element.repetition == _REPEATED:
            node: Node = _list(name, outer, self._value(element, name, _within(outer), is_nested=True))
        else:
            levels = outer._replace(defined=outer.defined + (element.repetition == _OPTIONAL))
            node = self._value(element, name, levels, is_nested=is_nested)
        return node._replace(label=element.name, field_id=number_in(element.fields, annotations.FIELD_ID))

    def _value(self, element: _Element, name: str, levels: Levels, *, is_nested: bool) -> Node:
        """Make the node of one value of an element, which isn't NULL from `levels` on."""
        if not element.children:
            leaf = leaf_of(element.fields, next(self._numbers), name, levels, self._typing)
            if levels.defined >= MAX_LEVEL:
                leaf = leaf._replace(type=types.unsupported(f"{leaf.physical} nested too deeply"))
            leaf = leaf._replace(is_nested=is_nested)
            return self._change(leaf) if self._change else leaf
        kind, entry = annotation_of(element.fields).kind, element.children[0]
        if kind not in ("LIST", "MAP") or len(element.children) > 1 or entry.repetition != _REPEATED:
            return self._struct(element, name, levels)
        inner = _within(levels)
        if kind == "MAP" and len(entry.children) == 2 and entry.children[0].repetition != _REPEATED:
            return _map(name, levels, self._struct(entry, name, inner))
        # Older writers leave out the middle level, and the repeated element is then the list's own.
        is_wrapper = (
            len(entry.children) == 1
            and entry.children[0].repetition != _REPEATED
            and entry.name not in ("array", f"{element.name}_tuple")
        )
        if is_wrapper:
            return _list(name, levels, self.node(entry.children[0], name, inner))
        return _list(name, levels, self._value(entry, name, inner, is_nested=True))

    def _struct(self, element: _Element, name: str, levels: Levels) -> Branch:
        fields = tuple([self.node(each, f"{name}.{each.name}", levels) for each in element.children])
        labels = unique_names([each.name for each in element.children])
        return Branch(name, nested_types.struct_of(labels, [each.type for each in fields]), levels, fields)


def _within(levels: Levels) -> Levels:
    return Levels(levels.depth + 1, levels.defined + 1, levels.defined + 1)


def _list(name: str, levels: Levels, element: Node) -> Branch:
    return Branch(name, nested_types.list_of(element.type), levels, (element,))


def _map(name: str, levels: Levels, entry: Branch) -> Branch:
    key, value = entry.children
    # Presto and Hive declare their keys optional. The decoder checks that none is NULL.
    if key.levels.defined > entry.levels.defined:
        if not isinstance(key, Leaf):
            return _list(name, levels, entry)
        entry = entry._replace(children=(key._replace(is_optional_key=True), value))
    type = nested_types.map_of(key.type, value.type)
    if type.family is types.Family.MAP:
        entry = entry._replace(type=nested_types.element_of(type))
    return Branch(name, type, levels, (entry,))
