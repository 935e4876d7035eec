"""The entries of dicts and sets in scratch memory. The register is a `Table`, and the detail a `Layout`."""

import enum
import zlib
from collections.abc import Iterator
from types import FunctionType, NoneType
from typing import Any, NamedTuple

from pelton.kernels.compiler.routine import Operand
from pelton.kernels.udf.runtime import hash_tables
from pelton.kernels.udf.runtime.hash_tables import Table, hash_float, hash_integer, hash_text
from pelton.kernels.udf.runtime.sequences import changes_of, new_sequence
from pelton.kernels.udf.runtime.words import WORD_BYTES
from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.semantics.forms import MADE_DICTS, MADE_SETS, TUPLES
from pelton.kernels.udf.translator.semantics.numbers import integer
from pelton.kernels.udf.translator.semantics.numpy_scalars import plain
from pelton.kernels.udf.translator.semantics.rules import (
    ANY,
    INTEGERS,
    Outcome,
    built_in,
    delegated,
    give_up,
    intrinsic,
    lifted,
    operand,
    rule,
)
from pelton.kernels.udf.translator.semantics.storing import admitted, load, store, words_of
from pelton.kernels.udf.translator.semantics.texts import TEXTS
from pelton.kernels.udf.translator.semantics.times import TICKS
from pelton.kernels.udf.translator.survey import Contents
from pelton.kernels.udf.translator.values import (
    Abstract,
    Closure,
    Container,
    Items,
    Known,
    UnsupportedError,
    Value,
    items_of,
    made,
)
from pelton.kernels.udf.wording import with_article

TABLES = (*MADE_DICTS, *MADE_SETS)
delete_entry, clear_table = intrinsic(hash_tables.delete_entry), intrinsic(hash_tables.clear_table)
changes = intrinsic(changes_of)


class Layout(NamedTuple):
    """After its hash, an entry has a key and a value. A defaultdict makes its values with `factory`."""

    keys: Contents
    values: Contents
    factory: Any

    @property
    def first_value_word(self) -> int:
        return 1 + words_of(self.keys)

    @property
    def size(self) -> int:
        return WORD_BYTES * (self.first_value_word + words_of(self.values))


@built_in(type, ANY)
def new_table(builder: Builder, kind: Known, factory: Abstract) -> Outcome:
    survey, site = builder.survey, builder.site
    if isinstance(factory, Closure) and not (factory.cells or factory.defaults or factory.keyword_defaults):
        function = FunctionType(factory.program.code, factory.namespace.value)
        factory = Known(survey.functions.setdefault(factory.program, function))
    if not isinstance(factory, Known) or not (factory.value is None or callable(factory.value)):
        raise UnsupportedError("a defaultdict whose factory uses the function's variables")
    layout = Layout(survey.contents((site, "keys")), survey.contents((site, "values")), factory.value)
    return Container(made(kind.value), layout, builder.checked(new_sequence, Table.size))


@built_in(ANY)
def factory_of(builder: Builder, table: Container) -> Outcome:
    return Known(table.detail.factory)


@rule(len, TABLES)
def _length(builder: Builder, table: Container) -> Outcome:
    return Value(int, builder.call(hash_tables.live_entries, *table.operands))


@built_in(ANY, int)
def hashed(builder: Builder, key: Abstract, seed: Abstract) -> Outcome:
    """Add a key to a hash. Equal keys give the same, whatever their classes."""
    key, code = plain(key), integer(builder, seed)
    if issubclass(key.type, tuple) and (items := items_of(key)) is not None:
        return delegated(_hashed_members, Items(tuple, items), Value(int, _tagged(builder, code, "tuple")))
    if key.form in TUPLES:
        return delegated(_hashed_in_turn, key, Value(int, _tagged(builder, code, "tuple")))
    if key.type is float:
        return Value(int, builder.checked(hash_float, code, operand(builder, key)))
    if key.type in INTEGERS:
        return Value(int, builder.call(hash_integer, code, integer(builder, key)))
    if key.type in TEXTS:
        return Value(int, builder.call(hash_text, code, *lifted(builder, key).operands[:2]))
    if key.type in TICKS:
        return Value(
            int, builder.call(hash_integer, _tagged(builder, code, key.type.__name__), operand(builder, key))
        )
    if key.type is NoneType or (issubclass(key.type, enum.Enum) and key.type.__eq__ is object.__eq__):
        return Value(int, _tagged(builder, code, getattr(vars(key)["value"], "_name_", "")))
    raise UnsupportedError(f"{with_article(key.type)} as a key")


def _tagged(builder: Builder, code: Operand, name: str) -> Operand:
    """Keep values of another class from sharing the hash of a small number."""
    return builder.call(hash_integer, code, ~zlib.crc32(name.encode()) << 16)


def _hashed_members(items: tuple[Any, ...], code: int) -> Any:
    return _hashed_members(items[1:], hashed(items[0], code)) if items else code


def _hashed_in_turn(items: Any, code: int) -> int:
    for item in items:
        code = hashed(item, code)
    return code


@built_in(ANY, int)
def _with_hash(builder: Builder, table: Container, code: Abstract) -> Outcome:
    return Value(
        int, builder.call(hash_tables.find_entry, *table.operands, table.detail.size, integer(builder, code))
    )


@built_in(ANY, int)
def key_at(builder: Builder, table: Container, entry: Value) -> Outcome:
    return load(builder, table.detail.keys, entry.operands[0], 1)


@built_in(ANY, int)
def value_at(builder: Builder, table: Container, entry: Value) -> Outcome:
    return load(builder, table.detail.values, entry.operands[0], table.detail.first_value_word)


@built_in(ANY, int, ANY)
def set_value(builder: Builder, table: Container, entry: Value, value: Abstract) -> Outcome:
    layout = table.detail
    store(builder, admitted(builder, layout.values, value), entry.operands[0], layout.first_value_word)
    return Known(None)


@built_in(ANY, int, ANY)
def _add_key(builder: Builder, table: Container, code: Abstract, key: Abstract) -> Outcome:
    value = admitted(builder, table.detail.keys, key)
    entry = builder.checked(hash_tables.add_entry, *table.operands, table.detail.size, integer(builder, code))
    store(builder, value, entry, 1)
    return Value(int, entry)


@built_in(ANY, int, int)
def neighbour(builder: Builder, table: Container, *place: Abstract) -> Outcome:
    held = (integer(builder, each) for each in place)
    return Value(int, builder.call(hash_tables.neighbour, *table.operands, table.detail.size, *held))


def _found(table: Any, key: Any, code: int) -> Any:
    entry = _with_hash(table, code)
    if entry and key_at(table, entry) != key:
        give_up()
    return entry


def find(table: Any, key: Any) -> Any:
    """The address of the key's entry, or 0. It holds until an entry is added."""
    return _found(table, key, hashed(key, 0))


def entry_for(table: Any, key: Any) -> Any:
    """The address of the key's entry, which is added if need be, with its value yet to be set."""
    code = hashed(key, 0)
    return _found(table, key, code) or _add_key(table, code, key)


def entries(table: Any, direction: int = 1) -> Iterator[int]:
    return _unchanged(table, changes(table), direction)


def _unchanged(table: Any, before: int, direction: int) -> Iterator[int]:
    entry = 0
    while changes(table) == before:
        entry = neighbour(table, entry, direction)
        if not entry:
            return
        yield entry
    give_up()
