"""A catalog of tables that have types but no rows, for testing the planner without the engine."""

import contextlib
from dataclasses import dataclass

from pelton.kernels.library import Library
from pelton.planner import types
from pelton.planner.binder import bind
from pelton.planner.logical.catalog import Conventions, Signature
from pelton.planner.logical.expressions import Call, Function
from pelton.planner.logical.tables import Field
from pelton.planner.parser import parse


@dataclass(frozen=True, eq=False)
class EmptyTable:
    parsed_positions = frozenset()

    name: str
    fields: tuple


TABLES = {
    "t": (
        Field("a", types.INTEGER),
        Field("b", types.BIGINT, nullable=False),
        Field("s", types.VARCHAR),
        Field("d", types.DATE),
        Field("n", types.decimal(4, 1)),
        Field("f", types.BOOLEAN),
    ),
    "u": (Field("a", types.BIGINT), Field("z", types.BIGINT, nullable=False)),
    "nested": (Field("id", types.INTEGER), Field("tags", types.unsupported("VARCHAR[]"))),
}
DRAW = Call(Function("draw", "draw", volatile=True), (), types.DOUBLE)


class Catalog:
    conventions, homes, search_path = Conventions(), (), ()

    def __init__(self):
        self.functions = Library()
        self.functions.scalars = {**self.functions.scalars, "draw": [Signature("draw", (), lambda: DRAW)]}
        self.calls = []

    def provisional_tables(self):
        return []

    def held_relation(self, name):
        return None

    def captured(self):
        return None

    def within(self, view):
        return contextlib.nullcontext()

    def user_function(self, name):
        return None

    def macro(self, name, qualifiers=(), *, is_table):
        return None

    def stored(self, name, kind):
        return None

    def holds(self, name, kind):
        return False

    def has_row_ids(self, name):
        return False

    def named_type(self, name, qualifiers=()):
        return None

    def user_function_names(self):
        return ()

    def relation(self, name):
        fields = TABLES.get(name.lower().removesuffix(".parquet").removeprefix("data/"))
        return fields and EmptyTable(name, fields)

    def own_names(self):
        return self.relation_names()

    def relation_names(self):
        return TABLES

    def graph_function(self, name):
        return None

    def has_table_function(self, name):
        return True

    def table_function(self, name, arguments, options):
        self.calls.append((name, arguments, options))
        return EmptyTable(name, (Field(name, types.BIGINT),))

    def bind(self, sql, parameters=None):
        (parsed,) = parse(sql)
        return bind(parsed, self, parameters)
