"""COLLATE, where its reach is plain: on an operand of a comparison, or on a key that sorts or partitions."""

from collections.abc import Sequence

from pelton.planner.binder.scope.overloads import called
from pelton.planner.binder.scope.predicates import COMPARISONS
from pelton.planner.binder.scope.scopes import Scope
from pelton.planner.logical.expressions import Expr
from pelton.planner.parser import syntax
from pelton.planner.parser.errors import error_at, not_supported
from pelton.planner.parser.tree import Node
from pelton.planner.types import NULL, VARCHAR, Family

_COMPARING = frozenset([*COMPARISONS, "BETWEEN", "IN"])
# Each is the function whose results it compares, if any. They apply in this order.
_FOLDS = {
    "nocase": "lower",
    "noaccent": "strip_accents",
    "nfc": "nfc_normalize",
    "binary": "",
    "c": "",
    "posix": "",
}


def bind_operands(symbol: str, operands: Sequence[Node], scope: Scope) -> list[Expr]:
    """Bind an operator's operands. One operand's collation applies to all that it is compared with."""
    bind = scope.context.bind_expression
    collated = [operand for operand in operands if type(operand) is syntax.Collate and symbol in _COMPARING]
    if not collated:
        return [bind(operand, scope) for operand in operands]
    if len({_names(operand) for operand in collated}) > 1:
        raise error_at(collated[0], "Cannot compare texts that have different collations")
    values = [
        bind(operand.this if type(operand) is syntax.Collate else operand, scope) for operand in operands
    ]
    return [_folded(collated[0], value, scope) for value in values]


def bind_collated_key(node: Node, scope: Scope) -> Expr:
    """Bind COLLATE on a sort or partition key. Elsewhere it would have to follow its value, so it raises."""
    order = node.parent.parent if isinstance(node.parent, syntax.Ordered) else None
    is_distinct = order and order.parent and order.parent.args.get("distinct")
    is_sort_key = order and order.arg_key != "within" and type(node.this) is not syntax.Literal
    if type(node.parent) is not syntax.Over and (is_distinct or not is_sort_key):
        raise not_supported(node, "COLLATE other than on an operand of a comparison or a key of ORDER BY")
    return _folded(node, scope.context.bind_expression(node.this, scope), scope)


def _names(node: Node) -> frozenset[str]:
    return frozenset(node.expression.name.lower().split("."))


def _folded(node: Node, value: Expr, scope: Scope) -> Expr:
    if value.type not in (VARCHAR, NULL) and value.type.family is not Family.ENUM:
        raise not_supported(node, f"COLLATE with {value.type}")
    names = _names(node)
    if not names <= _FOLDS.keys():
        raise not_supported(node, f"The collation {node.expression.name}")
    for name, function in _FOLDS.items():
        value = called(node, function, [value], scope) if function and name in names else value
    return value
