"""The outputs of a SELECT, and their names."""

from collections.abc import Sequence
from typing import NamedTuple

from pelton.planner.binder.expression.expressions import bind_expression, bind_output
from pelton.planner.binder.expression.stars import expanded_item
from pelton.planner.binder.function.unnests import is_unnest, unnested
from pelton.planner.binder.scope.columns import resolve
from pelton.planner.binder.scope.scopes import Alias, Entry, Scope
from pelton.planner.binder.syntax.output_names import output_name, render
from pelton.planner.logical.expressions import Column, Expr
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at
from pelton.planner.parser.tree import Node

Item = tuple[Node, str | None]


class SelectList(NamedTuple):
    """A SELECT's outputs. Subqueries and volatile aggregates never bind equal, so are known `by_text`."""

    outputs: list[Entry]
    by_alias: dict[str, Entry]
    by_text: dict[str, Entry]

    def repeated_by(self, node: Node) -> Entry | None:
        return self.by_text.get(render(node)) if self.by_text else None


def items_of(nodes: Sequence[Node], scope: Scope) -> list[Item]:
    """Each expression once stars are expanded, and any name that it was given."""
    if empty := next((node for node in nodes if type(node) is syntax.Alias and not node.alias), None):
        raise error_at(empty, "Syntax error: an alias can't be empty")
    items = [item for node in nodes for item in expanded_item(node, scope)]
    if not items:
        raise error_at(nodes[0], "The select list is empty once its * is expanded")
    return items


def aliases_of(items: Sequence[Item]) -> dict[str, Alias]:
    named = enumerate(items)
    return {name.lower(): Alias(at, node) for at, (node, name) in named if name and _is_alias(node, name)}


def _is_alias(node: Node, name: str) -> bool:
    return type(node) is not syntax.Known or node.this != name


def bind_select_list(items: Sequence[Item], scope: Scope) -> SelectList:
    outputs, by_alias, by_text = selected = SelectList([], {}, {})
    for position, (node, name) in enumerate(items):
        own = scope.changed(position=position) if scope.aliases else scope
        if is_unnest(node, scope):
            value, fields = unnested(node, own)
            output = Entry(name or output_name(node), value)
            if fields:
                outputs += fields
                continue
        else:
            output = _output(node, name, own)
        outputs.append(output)
        if name and _is_alias(node, name):
            by_alias[name.lower()] = output
        has_subquery = type(output.value) is not Column and node.find(syntax.Select)
        if has_subquery or _is_unrepeatable(output.value, scope):
            by_text[render(node)] = output
    return selected


def _is_unrepeatable(value: Expr, scope: Scope) -> bool:
    if not scope.aggregates and not scope.windows:
        return False
    totals = [column for call, column in (scope.aggregates or {}).items() if call.is_volatile]
    windows = [column for key, column in (scope.windows or {}).items() if key.call.occurrence]
    return not value.references.isdisjoint(totals + windows)


def _output(node: Node, name: str | None, scope: Scope) -> Entry:
    """Bind one output. A column of a type that Pelton can't read may pass, as long as nothing uses it."""
    if type(node) is syntax.Known:
        return Entry(name or node.this, node.args["value"])
    if type(node) is syntax.Column and not name:
        found, _ = resolve(node, scope)
        return found if isinstance(found, Entry) else Entry(node.name, bind_expression(node, scope))
    value = bind_output(node, scope)
    return Entry(
        name or (node.name if type(node) is syntax.Field and node.is_path else output_name(node)), value
    )
