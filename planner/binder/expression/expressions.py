"""Binding scalar expressions: one function for each kind of syntax node."""

from collections.abc import Callable

from pelton.planner import types
from pelton.planner.binder.expression.literals import bind_literal, bind_parameter
from pelton.planner.binder.expression.subquery_values import (
    bind_array_subquery,
    bind_exists,
    bind_quantified,
    bind_scalar_subquery,
)
from pelton.planner.binder.function.arguments import bind_arguments
from pelton.planner.binder.function.directions import in_default_order
from pelton.planner.binder.function.query_calls import bind_query_call
from pelton.planner.binder.scope import predicates
from pelton.planner.binder.scope.collations import check_reach, collated, with_collate
from pelton.planner.binder.scope.columns import resolve, usable, value_of
from pelton.planner.binder.scope.members import bind_member, bind_subscript
from pelton.planner.binder.scope.overloads import FUNCTION_NAMES, called, scalar_call
from pelton.planner.binder.scope.scopes import Names, Scope
from pelton.planner.binder.syntax.parts import take
from pelton.planner.binder.syntax.type_names import bind_type
from pelton.planner.binder.syntax.vocabulary import CONDITIONALS, is_duckdb_function
from pelton.planner.common import limits
from pelton.planner.errors import CatalogException, suggestion
from pelton.planner.logical import coercion, nested
from pelton.planner.logical.catalog import Functions
from pelton.planner.logical.expressions import And, Case, Coalesce, Comparison, Expr, IsNull, Literal, Not, Or
from pelton.planner.logical.sharing import with_repeats_shared
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at, not_supported
from pelton.planner.parser.tree import Node


def bind_expression(node: Node, scope: Scope) -> Expr:
    value = bind_output(node, scope)
    check_reach(node, value)
    return value


def bind_output(node: Node, scope: Scope) -> Expr:
    """Bind an expression whose value nothing looks into."""
    value = bind_query_call(node, scope)
    if value is None:
        bind = _BINDERS.get(type(node))
        if bind is None:
            raise not_supported(node)
        value = bind(node, scope)
        value = collated(with_repeats_shared(value), value.collation)
    limits.EXPRESSION_SIZE.check(value.size)
    if provenance := scope.context.provenance:
        provenance.note(node, value)
    return value


def bind_condition(node: Node, scope: Scope) -> Expr:
    return coercion.cast(bind_expression(node, scope), types.BOOLEAN)


def bind_constant(node: Node, scope: Scope, clause: str, type: types.SqlType | None = None) -> Literal:
    """The value of an expression that `clause` needs before the query runs."""
    value = bind_expression(node, scope.nested(Names(), clause))
    if value.references:
        raise not_supported(node, f"A column or subquery in {clause}")
    value = coercion.cast(value, type or value.type)
    return value if isinstance(value, Literal) else scope.context.catalog.functions.evaluate(value)


def parameter_value(node: Node, scope: Scope) -> object:
    key = node.name.lower()
    if key not in scope.context.parameters:  # A macro's body can have one that its caller lacks.
        raise error_at(node, f"No value was given for ${key}")
    return scope.context.parameters[key]


def _operation(node: Node, scope: Scope) -> Expr:
    symbol, operands = take(node, "this", "expressions")
    if symbol in ("AND", "OR", "NOT"):
        terms = tuple([bind_condition(operand, scope) for operand in operands])
        return Not(*terms) if symbol == "NOT" else And(terms) if symbol == "AND" else Or(terms)
    values, functions = (
        [bind_expression(operand, scope) for operand in operands],
        scope.context.catalog.functions,
    )
    if symbol in predicates.COMPARISONS:
        return predicates.compare(node, predicates.COMPARISONS[symbol], values, functions)
    match symbol:
        case "IS NULL":
            return IsNull(*values)
        case "IS NOT NULL":
            return Not(IsNull(*values))
        case "BETWEEN" | "IN":
            test = predicates.in_list if symbol == "IN" else predicates.between
            return _once(values[0], lambda value: test(node, [value, *values[1:]], functions), scope)
        case _ if symbol.endswith(" ANY"):
            comparison = predicates.COMPARISONS[symbol.split()[0]]
            return predicates.any_element(node, comparison, *values, scope=scope)
        case "!~~" | "!~~*":
            return Not(called(node, symbol[1:], values, scope))
        case "+" if len(values) == 1 and values[0].type.is_numeric:
            return coercion.settled(values[0])
        case _:
            return called(node, symbol, values, scope)


def _once(value: Expr, use: Callable[[Expr], Expr], scope: Scope) -> Expr:
    """Apply `use`, which may repeat the value. A volatile one is computed once, as a list's only element."""
    plain = use(value)
    if not value.is_volatile or sum(part is value for part in plain.walk()) < 2:
        return plain
    functions = scope.context.catalog.functions
    listed = nested.built(functions, "list_value", value)
    results = nested.transformed(functions, listed, lambda only: use(collated(only, value.collation)))
    return collated(
        nested.built(functions, "list_extract", results, Literal(1, types.BIGINT)), plain.collation
    )


def _call(node: Node, scope: Scope) -> Expr:
    _, arguments = take(node, "this", "expressions")
    name = node.name.lower()
    catalog = scope.context.catalog
    functions, own = catalog.functions, catalog.user_function(name)
    if own:
        values = [bind_expression(argument, scope) for argument in arguments or ()]
        return scalar_call(node, name, own.overloads, values, functions)
    if name == "switch":
        return _switch(node, scope)
    if name in CONDITIONALS:
        values = [bind_expression(argument, scope) for argument in arguments or ()]
        return _conditional(node, name, values, functions)
    if FUNCTION_NAMES.get(name, name) not in functions.scalars:
        if is_duckdb_function(name):
            raise not_supported(node, f"The function {name}")
        known = [*functions.scalars, *functions.aggregates, *CONDITIONALS, *catalog.user_function_names()]
        hint = suggestion(name, filter(str.isidentifier, known))
        raise error_at(node, f'Function "{node.name}" not found.{hint}', CatalogException)
    name, values = in_default_order(node, name, bind_arguments(name, arguments or (), scope), scope)
    return called(node, name, values, scope)


def _conditional(node: Node, name: str, values: list[Expr], functions: Functions) -> Expr:
    if not values or CONDITIONALS[name] not in (None, len(values)):
        raise error_at(node, f"Wrong number of arguments to {name}")
    if name == "if":
        return _choose(node, [coercion.cast(values[0], types.BOOLEAN)], values[1:2], values[2])
    if name == "nullif":
        equal = predicates.compare(node, Comparison.EQUAL, values, functions)
        return Case(((equal, Literal(None, values[0].type)),), values[0])
    return Coalesce(tuple(predicates.unified(node, values, "COALESCE")))


def _case(node: Node, scope: Scope) -> Expr:
    subject, branches, default = take(node, "this", "branches", "default")
    tests, results = zip(*[take(branch, "this", "expression") for branch in branches], strict=True)
    value = subject and bind_expression(subject, scope)
    cases = [(bind_expression if subject else bind_condition)(test, scope) for test in tests]
    *values, otherwise = [bind_expression(result, scope) for result in (*results, default)]

    def matching(subject: Expr) -> Expr:
        pairs, functions = zip(tests, cases, strict=True), scope.context.catalog.functions
        conditions = [
            predicates.compare(test, Comparison.EQUAL, (subject, case), functions) for test, case in pairs
        ]
        return _choose(node, conditions, values, otherwise)

    return _once(value, matching, scope) if value else _choose(node, cases, values, otherwise)


def _switch(node: Node, scope: Scope) -> Expr:
    """Bind `switch(subject, MAP {when: then}, otherwise)` as a CASE."""
    match node.expressions:
        case [subject, syntax.Call(name="map", expressions=[tests, results]), *rest] if len(rest) < 2:
            if tests.name == results.name == "list_value" and 0 < len(tests.expressions) == len(
                results.expressions
            ):
                bind_constant(node.expressions[1], scope, "switch")
                pairs = zip(tests.expressions, results.expressions, strict=True)
                branches = [syntax.When(this=test.copy(), expression=result.copy()) for test, result in pairs]
                case = syntax.Case(
                    this=subject.copy(), branches=branches, default=rest[0].copy() if rest else syntax.Null()
                )
                case.parent = node.parent
                return _case(case, scope)
    raise not_supported(node, "switch other than of a value and a MAP that is written out")


def _choose(node: Node, conditions: list[Expr], results: list[Expr], otherwise: Expr) -> Expr:
    otherwise, *results = predicates.unified(node, [otherwise, *results], "CASE")
    return Case(tuple(zip(conditions, results, strict=True)), otherwise)


def _cast(node: Node, scope: Scope) -> Expr:
    operand, name = take(node, "this", "to")
    value, target = bind_expression(operand, scope), bind_type(name, scope.context.catalog)
    # With a provenance it stays, since it does change the values of another part, whose integers are wider.
    if value.type is target and not scope.context.provenance:
        return coercion.settled(value)
    result = coercion.asked_cast(value, target, lenient=type(node) is syntax.TryCast)
    return collated(result, value.collation) if value.type is target else result


def _values(node: Node, scope: Scope) -> list[Expr]:
    return [bind_expression(part, scope) for part in take(node, "expressions")[0] or ()]


def _array(node: Node, scope: Scope) -> Expr:
    if query := node.args.get("this"):
        return bind_array_subquery(query, scope)
    return called(node, "list_value", _values(node, scope), scope)


def _positional(node: Node, scope: Scope) -> Expr:
    """Bind `#n`, which is the nth column of FROM."""
    if isinstance(node.parent, syntax.Ordered | syntax.Group):
        raise not_supported(node, "#n as a key that is no output's position")
    entries = [entry for _, table in scope.names.tables for entry in table.entries]
    if not 1 <= int(node.name) <= len(entries):
        raise error_at(node, f"#{node.name} is out of range: FROM has {len(entries)} columns")
    entry = entries[int(node.name) - 1]
    assert isinstance(node, syntax.PositionalColumn)
    node.column_name = entry.name
    return usable(node, *entry)


def _misplaced_lambda(node: Node, _: Scope) -> Expr:
    raise error_at(node, "A lambda can only be the second argument of a function that takes one")


_BINDERS: dict[type[Node], Callable[[Node, Scope], Expr]] = {
    syntax.Call: _call,
    syntax.Boolean: lambda node, _: Literal(take(node, "this")[0], types.BOOLEAN),
    syntax.Case: _case,
    syntax.Cast: _cast,
    syntax.Array: _array,
    syntax.PositionalColumn: _positional,
    syntax.Subscript: bind_subscript,
    syntax.Collate: lambda node, scope: with_collate(node, bind_expression(node.this, scope)),
    syntax.Column: lambda node, scope: value_of(node, *resolve(node, scope)),
    syntax.Field: bind_member,
    syntax.Lambda: _misplaced_lambda,
    syntax.Tuple: lambda node, scope: called(node, "row", _values(node, scope), scope),
    syntax.Exists: bind_exists,
    syntax.Literal: lambda node, _: bind_literal(node),
    syntax.Null: lambda node, _: Literal(None, types.NULL),
    syntax.Parameter: lambda node, scope: bind_parameter(parameter_value(node, scope)),
    syntax.Subquery: bind_scalar_subquery,
    syntax.TryCast: _cast,
    syntax.Operation: _operation,
    syntax.Quantified: bind_quantified,
}
