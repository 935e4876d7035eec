"""Dicts that a function makes, with `Counter` and `defaultdict`."""

import operator
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.semantics.forms import COUNTER, DEFAULTDICT, DICT, DICTS, MADE_DICTS
from pelton.kernels.udf.translator.semantics.hashing import (
    clear_table,
    delete_entry,
    entries,
    entry_for,
    factory_of,
    find,
    key_at,
    neighbour,
    new_table,
    set_value,
    value_at,
)
from pelton.kernels.udf.translator.semantics.objects import are_same
from pelton.kernels.udf.translator.semantics.rules import (
    ANY,
    Outcome,
    applied,
    built_in,
    delegated,
    give_up,
    rule,
    stand_in,
)
from pelton.kernels.udf.translator.values import Abstract, Container, Known, gathered, made

_NOTHING: Any = object()
_VIEWS = {view: made(type(view({}))) for view in (dict.keys, dict.values, dict.items)}
KEYS, _VALUES, _ITEMS = _VIEWS.values()
_COUNTER_OPERATORS = {
    function: getattr(Counter, f"__{function.__name__.rstrip('_')}__")
    for function in (operator.add, operator.sub, operator.and_, operator.or_, operator.iadd, operator.eq)
}


def dict_of_pairs(pairs: Iterable[Any]) -> Any:
    table = new_table(dict, None)
    for key, value in pairs:
        table[key] = value
    return table


def dict_of(source: Any, /, **named: Any) -> Any:
    table = new_table(dict, None)
    table.update(source, **named)
    return table


@stand_in(defaultdict, ..., pure=False)
def _defaultdict(factory: Any = None, source: Any = (), /) -> Any:
    table = new_table(defaultdict, factory)
    table.update(source)
    return table


@stand_in(dict.fromkeys, ANY, ..., pure=False)
def _from_keys(keys: Iterable[Any], value: Any = None, /) -> Any:
    return dict_of_pairs((key, value) for key in keys)


@stand_in([dict.copy, defaultdict.copy, Counter.copy], DICTS)
def _copy(source: Any) -> Any:
    table = new_table(type(source), factory_of(source) if type(source) is defaultdict else None)
    _update(table, source)
    return table


@stand_in(dict.update, MADE_DICTS, ...)
def _update(table: Any, source: Any = (), /, **named: Any) -> None:
    for key, value in source.items() if isinstance(source, dict) else source:
        table[key] = value
    if named:
        _update(table, _pairs(named))


@built_in(ANY)
def _pairs(builder: Builder, named: Any) -> Outcome:
    pairs = [gathered(tuple, [Known(key), item]) for key, item in zip(named.keys, named.items, strict=True)]
    return gathered(tuple, pairs)


@stand_in(operator.or_, (dict, DICT), (dict, DICT))
def _merged(first: Any, second: Any) -> Any:
    table = first.copy()
    table.update(second)
    return table


@stand_in(operator.ior, (DICT, DEFAULTDICT), ANY)
def _updated(table: Any, source: Any) -> Any:
    table.update(source)
    return table


@stand_in([operator.setitem, dict.__setitem__], MADE_DICTS, ANY, ANY)
def _assign(table: Any, key: Any, value: Any) -> None:
    set_value(table, entry_for(table, key), value)


@stand_in(operator.getitem, MADE_DICTS, ANY)
def _item(table: Any, key: Any) -> Any:
    if entry := find(table, key):
        return value_at(table, entry)
    if type(table) is Counter:
        return 0
    if factory_of(table) is None:
        raise KeyError
    table[key] = value = factory_of(table)()
    return value


@stand_in(dict.get, MADE_DICTS, ANY, ...)
def _get(table: Any, key: Any, default: Any = None, /) -> Any:
    entry = find(table, key)
    return value_at(table, entry) if entry else default


@stand_in(dict.setdefault, MADE_DICTS, ANY, ...)
def _set_default(table: Any, key: Any, default: Any = None, /) -> Any:
    if entry := find(table, key):
        return value_at(table, entry)
    table[key] = default
    return default


@stand_in(operator.contains, (*MADE_DICTS, KEYS), ANY)
def _contains(table: Any, key: Any) -> bool:
    return bool(find(table, key))


@stand_in(dict.pop, MADE_DICTS, ANY, ...)
def _pop(table: Any, key: Any, default: Any = _NOTHING, /) -> Any:
    if entry := find(table, key):
        delete_entry(table, entry)
        return value_at(table, entry)
    if default is _NOTHING:
        raise KeyError
    return default


@stand_in(operator.delitem, MADE_DICTS, ANY)
def _delete(table: Any, key: Any) -> None:
    if entry := find(table, key):
        delete_entry(table, entry)
    elif type(table) is not Counter:
        raise KeyError


@stand_in(dict.popitem, MADE_DICTS)
def _pop_item(table: Any) -> Any:
    if not (entry := neighbour(table, 0, -1)):
        raise KeyError
    delete_entry(table, entry)
    return key_at(table, entry), value_at(table, entry)


stand_in(dict.clear, MADE_DICTS)(clear_table)


@rule(_VIEWS, MADE_DICTS)
def _view(builder: Builder, method: Any, table: Container) -> Outcome:
    return Container(_VIEWS[method], table.detail, *table.operands)


@rule([len, bool], tuple(_VIEWS.values()))
def _length(builder: Builder, function: Any, view: Container) -> Outcome:
    return applied(builder, function, Container(DICT, view.detail, *view.operands))


def _keys(table: Any, direction: int) -> Iterator[Any]:
    return (key_at(table, entry) for entry in entries(table, direction))


def _values(table: Any, direction: int) -> Iterator[Any]:
    return (value_at(table, entry) for entry in entries(table, direction))


def _items(table: Any, direction: int) -> Iterator[Any]:
    return ((key_at(table, entry), value_at(table, entry)) for entry in entries(table, direction))


@rule([iter, reversed], (*MADE_DICTS, *_VIEWS.values()), pure=False)
def _iterate(builder: Builder, function: Any, table: Abstract) -> Outcome:
    walk = {_VALUES: _values, _ITEMS: _items}.get(table.form, _keys)
    return delegated(walk, table, Known(1 if function is iter else -1))


@stand_in(operator.contains, _VALUES, ANY)
def _has_value(values: Any, wanted: Any) -> bool:
    return any(are_same(value, wanted) for value in values)


@rule(_COUNTER_OPERATORS, COUNTER, COUNTER)
def _on_counters(builder: Builder, function: Any, *counters: Abstract) -> Outcome:
    return delegated(_COUNTER_OPERATORS[function], *counters)


@stand_in(operator.eq, DICTS, DICTS)
def _are_equal(ours: Any, theirs: Any) -> bool:
    return len(ours) == len(theirs) and all(
        key in theirs and are_same(value, theirs[key]) for key, value in ours.items()
    )


@stand_in(operator.ne, DICTS, DICTS)
def _differ(ours: Any, theirs: Any) -> bool:
    return not ours == theirs  # noqa: SIM201  This is !=.


@stand_in(Counter, ..., pure=False)
def _counter(items: Any = None, /) -> Any:
    counts = new_table(Counter, None)
    counts.update(items)
    return counts


@stand_in(Counter.update, COUNTER, ANY)
def _count(counts: Any, items: Any) -> None:
    if isinstance(items, dict) and not counts:
        _update(counts, items)
    elif isinstance(items, dict):
        for item, count in items.items():
            counts[item] = count + counts[item]
    elif items is not None:
        for item in items:
            if entry := find(counts, item):
                set_value(counts, entry, value_at(counts, entry) + 1)
            else:
                counts[item] = 1


@stand_in(Counter.most_common, COUNTER, ...)
def _most_common(counts: Any, n: int | None = None) -> Any:
    if n == 1 and counts:
        return [max(counts.items(), key=_COUNT)]
    if n is not None and n < 0:
        give_up()
    return sorted(counts.items(), key=_COUNT, reverse=True)[:n]


_COUNT = operator.itemgetter(1)
