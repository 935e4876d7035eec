"""Collations, which only the binder knows of. Wherever texts are compared, it compares their `key_of`.

A collation follows a text through expressions and queries. It can't follow one into a nested value, so such
a value has the collation only as a mark, which lets it be an output and nothing else.
"""

from collections.abc import Callable, Iterable, Sequence

from pelton.planner.logical.catalog import Functions, Signature, Wildcard
from pelton.planner.logical.coercion import cast
from pelton.planner.logical.expressions import Cast, Expr
from pelton.planner.logical.nested import built, transformed
from pelton.planner.logical.plan import SortKey
from pelton.planner.parser.errors import error_at, not_supported
from pelton.planner.parser.tree import Node
from pelton.planner.types import NULL, VARCHAR, Family
from pelton.planner.types.nested_types import list_of

# Each is the function whose results it compares. They apply in this order.
_FOLDS = {"nocase": "lower", "noaccent": "strip_accents", "nfc": "nfc_normalize"}
_BYTEWISE = frozenset(["binary", "c", "posix"])
# The functions that take keys in place of texts. As in DuckDB, all others see the bytes.
_SEARCHES = {
    *("~~", "~~*", "~~~", "like_escape", "ilike_escape", "not_like_escape", "not_ilike_escape"),
    *("contains", "starts_with", "^@", "instr", "strpos", "position", "hash"),
    *(f"{kind}_{verb}" for kind in ("list", "array") for verb in ("contains", "has", "position", "indexof")),
}
# The functions whose texts don't take their arguments' collation.
_UNCOLLATED = ("typeof", "pg_typeof", "split_part", "json_pretty", "json_normalize")


def named_collation(node: Node) -> str:
    names = set(node.name.lower().split("."))
    if not names <= _BYTEWISE.union(_FOLDS):
        raise not_supported(node, f"The collation {node.name}")
    return ".".join(sorted(names))


def collated(value: Expr, collation: str) -> Expr:
    """Return `value` with a collation, if it is a text, or with the mark of one, if it is nested."""
    applies = value.type is VARCHAR or (value.type.is_nested and _folds(collation))
    if not collation or value.collation == collation or not applies:
        return value
    return Cast(value, value.type, collation=collation)


def with_collate(node: Node, value: Expr) -> Expr:
    """Apply the COLLATE of `node` to its operand's value."""
    if value.type not in (VARCHAR, NULL) and value.type.family is not Family.ENUM:
        raise error_at(node, f"COLLATE applies only to VARCHAR, not {value.type}")
    return collated(cast(value, VARCHAR), named_collation(node.expression))


def _folds(collation: str) -> list[str]:
    return [function for name, function in _FOLDS.items() if name in collation.split(".")]


def is_folded(value: Expr) -> bool:
    """Tell whether values that differ may be equal under its collation."""
    return bool(value.collation and _folds(value.collation))


def shared_collation(node: Node, values: Iterable[Expr]) -> str:
    """The collation of any of some values that meet, which then applies to them all."""
    found = {value.collation for value in values} - {""}
    if len(found) > 1:
        raise error_at(node, f"Cannot combine texts that have the collations {' and '.join(sorted(found))}")
    return found.pop() if found else ""


def held_collation(values: Iterable[Expr]) -> str:
    """The mark of a nested value that holds these."""
    return next((value.collation for value in values if is_folded(value)), "")


def check_reach(node: Node, value: Expr) -> None:
    if value.collation and value.type.is_nested:
        raise not_supported(node, "Using a nested value that holds collated texts, other than as an output,")


def key_of(value: Expr, functions: Functions, collation: str = "") -> Expr:
    """What is compared, sorted or grouped in place of `value`, under its own collation or another."""
    collation = collation or value.collation
    if collation and value.type is VARCHAR:
        for function in _folds(collation):
            value = built(functions, function, value)
    return value


def sorted_by_keys(keys: Iterable[SortKey], functions: Functions) -> tuple[SortKey, ...]:
    return tuple([(key_of(key, functions), direction) for key, direction in keys])


def collated_call(
    node: Node,
    name: str,
    overloads: Sequence[Signature],
    arguments: Sequence[Expr],
    bind: Callable[[Sequence[Expr]], Expr],
    functions: Functions,
) -> Expr:
    """Call a scalar function, by `bind`, with some arguments that have a collation."""
    if name in _SEARCHES and not overloads[0].is_defined_by_user:
        collation = shared_collation(node, arguments)
        return bind([_searched(node, value, collation, functions) for value in arguments])
    result = bind(arguments)
    if result.type.is_nested:
        may_hold = any(type(each) is Wildcard for overload in overloads for each in overload.parameters)
        return collated(result, held_collation(arguments)) if may_hold else result
    if held_collation(arguments) and any(value.type.is_nested for value in arguments):
        raise not_supported(node, f"{name} of a collated text and a nested value")
    if result.type is not VARCHAR or name in _UNCOLLATED:
        return result
    sources = arguments[1:] if name == "cast_to_type" else arguments
    return Cast(result, VARCHAR, collation=shared_collation(node, sources))


def _searched(node: Node, value: Expr, collation: str, functions: Functions) -> Expr:
    if not value.type.is_nested or not _folds(collation):
        return key_of(
            cast(value, VARCHAR) if value.type.family is Family.ENUM else value, functions, collation
        )
    if value.type is not list_of(VARCHAR):
        raise not_supported(node, f"Looking for a collated text in {value.type}")
    return transformed(functions, value, lambda text: key_of(text, functions, collation))
