"""Looking a key up in a constant set or dict, whose keys are sorted and copied into the routine's data."""

import operator
from collections.abc import Collection, Hashable
from typing import Any

import numpy as np

from pelton.kernels.compiler.declare import helper
from pelton.kernels.compiler.memory import I64
from pelton.kernels.udf.translator.builder import DATA, Builder, Data
from pelton.kernels.udf.translator.semantics import prelude
from pelton.kernels.udf.translator.semantics.objects import (
    MOST_UNROLLED,
    any_of,
    differing,
)
from pelton.kernels.udf.translator.semantics.rules import (
    ANY,
    NUMBERS,
    Outcome,
    applied,
    built_in,
    delegated,
    lifted,
    operand,
    rule,
    stand_in,
)
from pelton.kernels.udf.translator.semantics.tables import Column, stored_form, text_in_table
from pelton.kernels.udf.translator.semantics.texts import TEXTS, order
from pelton.kernels.udf.translator.semantics.times import TICKS
from pelton.kernels.udf.translator.values import (
    Abstract,
    Items,
    Known,
    UnsupportedError,
    Value,
)
from pelton.kernels.udf.wording import with_article
from pelton.kernels.vectors.comparing import last_not_above

_CONSTANTS = (tuple, list, set, frozenset, dict)


def _sorted_keys(data: Data, keys: Collection[Any]) -> Any:
    """The keys in order, if they are alike and so have one."""
    kinds = {tuple(map(type, key)) if type(key) is tuple else (type(key),) for key in keys}
    is_alike = len(kinds) == len(set(map(type, keys))) == 1 and set(*kinds) <= {
        int,
        bool,
        float,
        *TEXTS,
        *TICKS,
    }
    has_nan = any(each != each for key in keys for each in (key if type(key) is tuple else [key]))
    return tuple(sorted(keys)) if is_alike and not has_nan else None


def _sorted_values(data: Data, mapping: dict[Any, Any]) -> list[Any]:
    return [mapping[key] for key in sorted(mapping)]


@helper
def _find_integer(wanted: int, address: int, count: int) -> int:
    position = last_not_above(I64(address), count, wanted)
    return position if I64(address)[position] == wanted else -1


@helper
def _find_text(start: int, size: int, address: int, count: int, data: int) -> int:
    low = 0
    while low < count:
        middle = low + count >> 1
        key_start, key_size, _ = text_in_table(address, middle, data)
        side = order(start, size, key_start, key_size)
        if side == 0:
            return middle
        low, count = (middle + 1, count) if side > 0 else (low, middle)
    return -1


@built_in(ANY, _CONSTANTS)
def _position(builder: Builder, key: Abstract, keys: Abstract) -> Outcome:
    """The key's place among the sorted keys, or -1."""
    if not isinstance(keys, Known) or not issubclass(key.type, Hashable):
        return None
    if not keys.value:
        return Known(-1)
    ordered = builder.data.once(_sorted_keys, keys.value)
    stored = ordered and builder.data.once(stored_form, ordered)
    key = applied(builder, int, key) if issubclass(key.type, bool | np.integer) else key
    if stored and key.type is type(None):
        return Known(-1)
    if isinstance(stored, Column) and stored.type is key.type and key.type is not float:
        place = builder.address(stored.offset), len(keys.value)
        if key.type in TEXTS:
            return Value(int, builder.call(_find_text, *lifted(builder, key).operands[:2], *place, DATA))
        return Value(int, builder.call(_find_integer, operand(builder, key), *place))
    if stored and (key.form is type(ordered[0]) is tuple or {key.type, type(ordered[0])} <= set(NUMBERS)):
        return delegated(_searched, key, Known(ordered))
    raise UnsupportedError(
        f"looking up {with_article(key.type)} in {with_article(keys.type)}, which compiles only if it and "
        "all the keys are of one class: a number, a text, a time, or a tuple of those"
    )


def _searched(key: Any, keys: tuple[Any, ...]) -> int:
    position = prelude.bisect_left(keys, key)
    return position if position < len(keys) and keys[position] == key else -1


@built_in(dict)
def _values_of(builder: Builder, mapping: Known) -> Outcome:
    return Known(builder.data.once(_sorted_values, mapping.value))


@stand_in(operator.getitem, dict, ANY)
def _look_up(mapping: Any, key: Any) -> Any:
    if (position := _position(key, mapping)) < 0:
        raise KeyError
    return _values_of(mapping)[position]


@rule(dict.get, dict, ANY, ...)
def _get_known(
    builder: Builder, mapping: Known, key: Abstract, default: Abstract | None = None, /
) -> Outcome:
    if not isinstance(key, Known) or key.type not in (str, int):
        return None
    return Known(mapping.value[key.value]) if key.value in mapping.value else default or Known(None)


@stand_in(dict.get, dict, ANY, ...)
def _get(mapping: Any, key: Any, default: Any = None, /) -> Any:
    position = _position(key, mapping)
    return default if position < 0 else _values_of(mapping)[position]


@rule(operator.contains, _CONSTANTS, ANY)
def _contains(builder: Builder, container: Abstract, wanted: Abstract) -> Outcome:
    members = container.items if isinstance(container, Items) else vars(container)["value"]
    if isinstance(container, Known) and len(members) > MOST_UNROLLED:
        return delegated(_has, container, wanted)
    if isinstance(container, Known):
        # A set's order changes from one process to the next, and so would the kernel.
        members = [Known(member) for member in sorted(members, key=repr)]
    if container.type not in (tuple, list) and not issubclass(wanted.type, Hashable):
        return None
    return any_of(builder, [applied(builder, operator.not_, differing(builder, m, wanted)) for m in members])


def _has(keys: Any, key: Any) -> bool:
    return bool(_position(key, keys) >= 0)
