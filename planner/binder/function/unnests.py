"""UNNEST within an expression. Its query collects the lists, and repeats its rows for their elements."""

from collections.abc import Callable, Set

from pelton.planner import types
from pelton.planner.binder.function.named_arguments import names_arguments, with_placed_arguments
from pelton.planner.binder.scope.overloads import called
from pelton.planner.binder.scope.scopes import Entry, Scope, Unnests
from pelton.planner.binder.scope.subqueries import evaluable
from pelton.planner.binder.syntax.parts import take
from pelton.planner.logical import coercion, nested
from pelton.planner.logical.building import extended, folded
from pelton.planner.logical.catalog import Functions
from pelton.planner.logical.expressions import Column, Expr, Literal
from pelton.planner.logical.plan import Plan, Unnest
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at
from pelton.planner.parser.tree import Node
from pelton.planner.types.nested_types import element_of, list_of

_OPTIONS = {"recursive": types.BOOLEAN, "max_depth": types.BIGINT, "keep_parent_names": types.BOOLEAN}


def _subscripts(node: Node, values: list[Expr], scope: Scope) -> Expr:
    length = called(node, "array_length", values, scope)
    return called(node, "generate_series", [Literal(1, types.BIGINT), length], scope)


# Those that unnest a list which they make of their arguments.
_MAKERS: dict[str, Callable[[Node, list[Expr], Scope], Expr]] = {
    "generate_subscripts": _subscripts,
    "regexp_split_to_table": lambda node, values, scope: called(node, "string_split_regex", values, scope),
}


def is_unnest(node: Node, scope: Scope) -> bool:
    is_named = type(node) is syntax.Call and node.name.lower() in ("unnest", "unlist", *_MAKERS)
    return is_named and not scope.context.catalog.user_function(node.name.lower())


def bind_unnest(node: Node, scope: Scope) -> Expr:
    value, fields = unnested(node, scope)
    if fields:
        raise error_at(node, "UNNEST of a struct can stand only by itself in a select list")
    return value


def unnested(node: Node, scope: Scope) -> tuple[Expr, list[Entry]]:
    """Bind UNNEST, and return the elements, and their fields where a struct is taken apart."""
    collected, functions = scope.unnests, scope.context.catalog.functions
    if collected is None:
        raise error_at(node, f"{scope.clause} cannot contain UNNEST")
    inner = scope.changed(clause="UNNEST", unnests=None)
    values, options, maker = [], {}, _MAKERS.get(node.name.lower())
    if maker and names_arguments(node):
        node = with_placed_arguments(node, node)
    for argument in take(node, "this", "expressions")[1] or ():
        if type(argument) is not syntax.NamedArgument:
            values.append(scope.context.bind_expression(argument, inner))
        elif type_of := _OPTIONS.get(argument.name.lower()):
            option = coercion.cast(scope.context.bind_expression(argument.expression, inner), type_of)
            option = folded(option, functions)
            options[argument.name.lower()] = option.value if isinstance(option, Literal) else None
        else:
            raise error_at(argument, f'UNNEST has no option "{argument.name}"')
    values = [maker(node, values, scope)] if maker else values
    depth = options.get("max_depth", types.BIGINT_MAX if options.get("recursive") else 1)
    if len(values) != 1 or None in options.values() or not isinstance(depth, int) or depth < 1:
        raise error_at(node, "UNNEST takes one value, and constant options. Its max_depth is at least 1")
    value = coercion.cast(values[0], list_of(types.NULL)) if values[0].type is types.NULL else values[0]
    if not value.type.is_list and not value.type.is_struct:
        raise error_at(node, f"UNNEST takes a list or a struct, not a {value.type}")
    levels, innermost = 0, value.type
    while innermost.is_list and levels < depth:
        levels, innermost = levels + 1, element_of(innermost)
    for remaining in reversed(range(levels)):
        value = collected.setdefault((remaining, value), Column.new("unnest", element_of(value.type)))
    if not innermost.is_struct or depth <= levels:
        return value, []
    return value, fields_of(value, functions, depth - levels, bool(options.get("keep_parent_names")))


def fields_of(struct: Expr, functions: Functions, depth: int = 1, is_qualified: bool = False) -> list[Entry]:
    fields = []
    for at, kind in enumerate(struct.type.children):
        name = struct.type.labels[at] if struct.type.labels else f"element{at + 1}"
        value = nested.field(functions, struct, at)
        if kind.is_struct and depth > 1:
            inner = fields_of(value, functions, depth - 1, is_qualified)
            fields += [Entry(f"{name}.{own}" if is_qualified else own, part) for own, part in inner]
        else:
            fields.append(Entry(name, value))
    return fields


def needed_by(values: Set[Column], unnests: Unnests) -> Unnests:
    """The lists that give those of `values` that are elements."""
    needed: Unnests = {}
    for key, column in sorted(unnests.items(), key=lambda pair: pair[0][0]):
        if column in values or any(column == elements for _, elements in needed):
            needed[key] = column
    return needed


def repeated(plan: Plan, unnests: Unnests, lift: Callable[[Expr], Expr], functions: Functions) -> Plan:
    """Add a column for each list's elements. Those of one level go side by side, padded with NULL."""
    for level in sorted({level for level, _ in unnests}, reverse=True):
        columns = {elements: column for (own, elements), column in unnests.items() if own == level}
        plan, lists = evaluable(plan, list(map(lift, columns)))
        if len(lists) == 1:
            plan = Unnest(plan, tuple(zip(columns.values(), lists, strict=True)))
            continue
        zipped = nested.built(functions, "list_zip", *lists)
        row = Column.new("unnest", element_of(zipped.type))
        fields = [(column, nested.field(functions, row, at)) for at, column in enumerate(columns.values())]
        plan = extended(Unnest(plan, ((row, zipped),)), fields)
    return plan
