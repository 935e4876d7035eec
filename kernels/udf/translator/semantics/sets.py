"""Sets that a function makes. Their order is not Python's, so nothing that could show it compiles."""

import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.semantics.forms import MADE_SETS, SETS
from pelton.kernels.udf.translator.semantics.hashing import (
    clear_table,
    delete_entry,
    entries,
    entry_for,
    find,
    key_at,
    new_table,
)
from pelton.kernels.udf.translator.semantics.rules import (
    ANY,
    Outcome,
    built_in,
    delegated,
    give_up,
    rule,
    stand_in,
)
from pelton.kernels.udf.translator.values import Abstract, Known, UnsupportedError, made

_SET = made(set)


def _methods(name: str) -> list[Any]:
    return [getattr(set, name), getattr(frozenset, name)]


@built_in(ANY)
def members(builder: Builder, items: Abstract) -> Outcome:
    """Iterate, for a use to which the order makes no difference."""
    return delegated(_each if items.form in MADE_SETS else iter, items)


def _each(table: Any) -> Iterator[Any]:
    return (key_at(table, entry) for entry in entries(table))


@rule(iter, MADE_SETS, pure=False)
def _iterate(builder: Builder, table: Abstract) -> Outcome:
    raise UnsupportedError("iterating over a set without sorted()")


def _filled(kind: type, items: Iterable[Any]) -> Any:
    table = new_table(kind, None)
    _update(table, items)
    return table


@rule([set, frozenset])
@rule([set, frozenset], ANY)
def _construct(builder: Builder, kind: type, *items: Abstract) -> Outcome:
    return delegated(_filled, Known(kind), *items or [Known(())])


@stand_in(set.add, _SET, ANY)
def _add(table: Any, item: Any) -> None:
    entry_for(table, item)


@stand_in(set.update, _SET, ANY)
def _update(table: Any, items: Iterable[Any]) -> None:
    for item in members(items):
        entry_for(table, item)


@stand_in(operator.contains, MADE_SETS, ANY)
def _contains(table: Any, item: Any) -> bool:
    return bool(find(table, item))


@stand_in(set.discard, _SET, ANY)
def _discard(table: Any, item: Any) -> None:
    if entry := find(table, item):
        delete_entry(table, entry)


@stand_in(set.remove, _SET, ANY)
def _remove(table: Any, item: Any) -> None:
    if item not in table:
        raise KeyError
    _discard(table, item)


stand_in(set.clear, _SET)(clear_table)


@stand_in(_methods("copy"), SETS)
def _copy(table: Any) -> Any:
    return _filled(type(table), table)


@stand_in(operator.or_, SETS, SETS)
@stand_in(_methods("union"), SETS, ANY)
def _union(ours: Any, theirs: Iterable[Any]) -> Any:
    both = ours.copy()
    _update(both, theirs)
    return both


@stand_in(operator.ior, _SET, SETS)
def _updated(ours: Any, theirs: Any) -> Any:
    _update(ours, theirs)
    return ours


def _are_sets(items: Any) -> bool:
    return type(items) is set or type(items) is frozenset


@stand_in(operator.and_, SETS, SETS)
@stand_in(_methods("intersection"), SETS, ANY)
def _intersection(ours: Any, theirs: Any) -> Any:
    """Of equal members, such as 1 and 1.0, Python keeps that of the smaller set, or else of the second."""
    both = new_table(type(ours), None)
    if _are_sets(theirs) and len(theirs) > len(ours):
        _update(both, (item for item in members(ours) if item in theirs))
    else:
        _update(
            both, (item for item in members(theirs if _are_sets(theirs) else _listed(theirs)) if item in ours)
        )
    return both


def _listed(items: Any) -> Any:
    """Python may stop reading once it has its answer, which an iterator would show."""
    if iter(items) is items:
        give_up()
    return items


def _as_set(items: Any) -> Any:
    return items if _are_sets(items) else _filled(set, _listed(items))


@stand_in(operator.sub, SETS, SETS)
@stand_in(_methods("difference"), SETS, ANY)
def _difference(ours: Any, others: Any) -> Any:
    theirs = _as_set(others)
    return _filled(type(ours), (item for item in members(ours) if item not in theirs))


@stand_in(operator.isub, _SET, SETS)
def _without(ours: Any, theirs: Any) -> Any:
    for item in members(theirs):
        _discard(ours, item)
    return ours


@stand_in([operator.xor, *_methods("symmetric_difference")], SETS, SETS)
def _in_only_one(ours: Any, theirs: Any) -> Any:
    return ours - theirs | theirs - ours


@stand_in(_methods("isdisjoint"), SETS, ANY)
def _is_disjoint(ours: Any, theirs: Any) -> bool:
    return not any(item in ours for item in members(theirs))


@stand_in(operator.ge, SETS, SETS)
@stand_in(_methods("issuperset"), SETS, ANY)
def _covers(ours: Any, others: Any) -> bool:
    return all(item in ours for item in members(_as_set(others)))


@stand_in(operator.le, SETS, SETS)
@stand_in(_methods("issubset"), SETS, ANY)
def _is_covered(ours: Any, others: Any) -> bool:
    return _covers(_as_set(others), ours)


@stand_in(operator.eq, SETS, SETS)
def _are_equal(ours: Any, theirs: Any) -> bool:
    return len(ours) == len(theirs) and _covers(ours, theirs)


@stand_in(operator.ne, SETS, SETS)
def _differ(ours: Any, theirs: Any) -> bool:
    return not _are_equal(ours, theirs)


@stand_in(operator.gt, SETS, SETS)
def _exceeds(ours: Any, theirs: Any) -> bool:
    return len(ours) > len(theirs) and _covers(ours, theirs)


@stand_in(operator.lt, SETS, SETS)
def _is_exceeded(ours: Any, theirs: Any) -> bool:
    return _exceeds(theirs, ours)


@rule([min, max, sum], MADE_SETS, ..., pure=False)
def _reduce(
    builder: Builder, function: Any, table: Abstract, *rest: Abstract, **keywords: Abstract
) -> Outcome:
    if rest or keywords.keys() - {"default"}:
        return None
    return delegated(_reduced, Known(function), table, **keywords)


def _reduced(function: Callable[..., Any], table: Any, **keywords: Any) -> Any:
    # The order in which floats are added shows in their sum.
    return function(
        (item if function is not sum or type(item) is int else give_up() for item in members(table)),
        **keywords,
    )
