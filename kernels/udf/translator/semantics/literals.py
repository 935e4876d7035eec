"""Lists, sets and dicts that are written out in the source. They take no memory unless they are changed."""

import operator
from collections.abc import Iterable, Sequence
from typing import Any

from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.semantics import hashing, lists, mappings, rules
from pelton.kernels.udf.translator.semantics.rules import ANY, Outcome, delegated, rule
from pelton.kernels.udf.translator.values import (
    Abstract,
    Delegation,
    Entries,
    Items,
    Known,
    RaisesError,
    gathered,
    items_of,
)


def displayed(
    builder: Builder, kind: type, items: Sequence[Abstract], *, will_change: bool = False
) -> Abstract | Delegation:
    if not will_change and builder.site not in builder.survey.thawed:
        return _fixed(builder, kind, items, builder.site)
    if kind is set:
        return delegated(_set_of, Items(tuple, list(items)))
    filled = lists.new_list(builder)
    for item in items:
        lists.append(builder, filled, item)
    return filled


def _fixed(builder: Builder, kind: type, items: Sequence[Abstract], site: Any) -> Abstract:
    whole = gathered(kind, items)
    return (
        Known(builder.survey.literal(site, whole.value))
        if isinstance(whole, Known)
        else Items(kind, list(items), site)
    )


def keyed(
    builder: Builder, keys: Sequence[Abstract], values: Sequence[Abstract], *, will_change: bool = False
) -> Abstract | Delegation:
    names = gathered(tuple, keys)
    if will_change or builder.site in builder.survey.thawed or not isinstance(names, Known):
        pairs = [gathered(tuple, pair) for pair in zip(keys, values, strict=True)]
        return delegated(mappings.dict_of_pairs, gathered(tuple, pairs))
    return _fixed_dict(builder, dict(zip(names.value, values, strict=True)), builder.site)


def _fixed_dict(builder: Builder, entries: dict[Any, Abstract], site: Any) -> Abstract:
    values = gathered(tuple, list(entries.values()))
    if isinstance(values, Known):
        return Known(builder.survey.literal(site, dict(zip(entries, values.value, strict=True))))
    return Entries(tuple(entries), list(entries.values()), site)


def _set_of(items: Iterable[Any]) -> Any:
    members = hashing.new_table(set, None)
    for item in items:
        members.add(item)
    return members


def entries_of(value: Abstract) -> dict[Any, Abstract] | None:
    """The values of a dict, if its keys are known."""
    if isinstance(value, Entries):
        return dict(zip(value.keys, value.items, strict=True))
    if isinstance(value, Known) and value.type is dict:
        return {key: Known(item) for key, item in value.value.items()}
    return None


def lengthened(builder: Builder, target: Abstract, method: str, added: Sequence[Abstract]) -> Abstract | None:
    """A literal with more in it, or None if that has to be added as the function runs."""
    site, first = rules.site_of(builder, target), added[0]
    if site is None:
        return None
    if target.type is list:
        items = [first] if method == "append" else items_of(first)
        return None if items is None else _fixed(builder, list, [*(items_of(target) or ()), *items], site)
    if target.type is set:
        is_constant = isinstance(target, Known) and not target.value and first.form is frozenset
        return (
            Known(builder.survey.literal(site, set(vars(first)["value"])))
            if is_constant and method == "update"
            else None
        )
    entries = (
        entries_of(first)
        if method == "update"
        else {first.value: added[1]}
        if isinstance(first, Known)
        else None
    )
    return None if entries is None else _fixed_dict(builder, (entries_of(target) or {}) | entries, site)


@rule([operator.getitem, operator.contains, dict.get], Entries, ANY)
@rule([dict.get], Entries, ANY, ANY)
def _look_up(builder: Builder, function: Any, mapping: Entries, key: Abstract, *default: Abstract) -> Outcome:
    if not isinstance(key, Known):
        return None
    if function is operator.contains:
        return Known(key.value in mapping.keys)
    if key.value in mapping.keys:
        return mapping.items[mapping.keys.index(key.value)]
    if function is operator.getitem:
        raise RaisesError(KeyError)
    return next(iter(default), Known(None))


@rule(len, Entries)
def _length(builder: Builder, mapping: Entries) -> Outcome:
    return Known(len(mapping.keys))


@rule(dict, ...)
def _of_keywords(builder: Builder, /, *sources: Abstract, **named: Abstract) -> Outcome:
    if sources:
        return delegated(mappings.dict_of, *sources, **named)
    return keyed(builder, list(map(Known, named)), list(named.values()))
