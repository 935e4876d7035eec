"""Lists functions, keywords and settings, from their declarations, and the memory in use."""

from collections.abc import Iterator, Sequence
from typing import cast

from pelton.config.settings import DECLARATIONS
from pelton.io.table_functions import table_function_names
from pelton.kernels.library import library
from pelton.planner.binder.function.connection_values import CONNECTION_FUNCTIONS, SESSION_FUNCTIONS
from pelton.planner.binder.function.macros import Overload
from pelton.planner.binder.function.postgres_macros import POSTGRES_MACROS
from pelton.planner.binder.function.sequences import SEQUENCE_FUNCTIONS
from pelton.planner.binder.statement.inspection import text_of
from pelton.planner.binder.syntax.type_names import type_text
from pelton.planner.common.keywords import COLUMN_WORDS, FUNCTION_WORDS, KEYWORDS, RESERVED_WORDS
from pelton.planner.errors import NotImplementedException
from pelton.planner.logical.catalog import Macro, Signature, Wildcard
from pelton.session.listings.names import LISTINGS
from pelton.session.listings.survey import SYSTEM, Row, Survey, oid, place_facts

_SETTING_TYPES = {bool: "BOOLEAN", int: "BIGINT", float: "DOUBLE"}
_WILDCARDS = {Wildcard.COMMON: "ANY", Wildcard.LIST: "ANY[]"}


def functions(survey: Survey) -> Iterator[Row]:
    for row in (*_macros(survey), *_declared(), *_users(survey), *_undeclared()):
        yield {"examples": [], "categories": [], **row, "database_oid": str(row["database_oid"])}


def keywords(_: Survey) -> Iterator[Row]:
    categories = {
        "reserved": RESERVED_WORDS,
        "unreserved": KEYWORDS - RESERVED_WORDS - COLUMN_WORDS - FUNCTION_WORDS,
        "column_name": COLUMN_WORDS,
        "type_function": FUNCTION_WORDS,
    }
    for category, members in categories.items():
        yield from ({"keyword_name": word, "keyword_category": category} for word in sorted(members))


def settings(survey: Survey) -> Iterator[Row]:
    for name, (_, doc) in sorted(DECLARATIONS.items()):
        try:
            value = survey.settings.current(name)
        except NotImplementedException:
            value = getattr(survey.settings, name)
        text = str(value).lower() if isinstance(value, bool) else str(value)
        row = {
            "value": None if value is None else text,
            "description": doc.text,
            "input_type": _SETTING_TYPES.get(type(value), "VARCHAR"),
            "scope": "GLOBAL",
        }
        spellings = [name, doc.alias] if doc.alias else [name]
        for own in spellings:
            yield {**row, "name": own, "aliases": [other for other in spellings if other != own]}


def memory(survey: Survey) -> Iterator[Row]:
    yield {"used_bytes": survey.used_bytes(), "limit_bytes": survey.settings.memory_limit}


def version(survey: Survey) -> Iterator[Row]:
    yield {"library_version": survey.catalog.version}


def _macros(survey: Survey) -> Iterator[Row]:
    for found in survey.found("macro", "macro table"):
        macro = cast(Macro, found.entry.source)
        for parameters, body in cast(Sequence[Overload], macro.overloads):
            yield found.facts("function") | {
                "function_type": "table_macro" if macro.is_table else "macro",
                "parameters": [each.name for each in parameters],
                "parameter_types": [each.type and type_text(each.type) for each in parameters],
                "macro_definition": text_of(body),
            }


def _declared() -> Iterator[Row]:
    for kind, registry in (("scalar", library().scalars), ("aggregate", library().aggregates)):
        for entry in registry.loaded().entries:
            facts = {"description": entry.description, "examples": list(entry.examples)}
            for name in entry.names:
                alias = {"alias_of": None if name == entry.names[0] else entry.names[0]}
                yield from (
                    {**_system(name, kind), **facts, **alias, **_overload(each)} for each in entry.signatures
                )


def _users(survey: Survey) -> Iterator[Row]:
    for name in survey.catalog.user_function_names():
        own = survey.catalog.user_function(name)
        assert own
        facts = {**_system(name, own.kind.value), "internal": False}
        yield from ({**facts, **_overload(each)} for each in own.overloads)


def _undeclared() -> Iterator[Row]:
    yield from (
        _system(name, "scalar") for name in (*CONNECTION_FUNCTIONS, *SESSION_FUNCTIONS, *SEQUENCE_FUNCTIONS)
    )
    yield from (_system(name, "macro") for name in POSTGRES_MACROS)
    yield from (_system(name, "table") for name in (*table_function_names(), *LISTINGS))


def _system(name: str, kind: str) -> Row:
    facts = {"function_name": name, "function_type": kind, "function_oid": oid(kind, *SYSTEM, name)}
    return {**place_facts(SYSTEM), **facts, "internal": True}


def _overload(signature: Signature) -> Row:
    names = [
        _WILDCARDS.get(each, each.name) if isinstance(each, Wildcard) else each.name
        for each in signature.parameters
    ]
    return {
        "parameters": [f"col{at}" for at in range(len(names))],
        "parameter_types": names,
        "varargs": (names or ["ANY"])[-1] if signature.variadic else None,
    }
