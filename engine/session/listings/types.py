"""Lists types, with the numbers and the categories that DuckDB has for them."""

from collections.abc import Iterator

from pelton.planner.binder.syntax.type_names import built_in_spellings
from pelton.planner.logical.catalog import Place
from pelton.planner.types import Family, SqlType
from pelton.session.listings.survey import Row, Survey, place_facts

# DuckDB numbers each run of these consecutively.
_RUNS = {
    1: "NULL",
    10: "BOOLEAN,TINYINT,SMALLINT,INTEGER,BIGINT,DATE,TIME,TIMESTAMP_S,TIMESTAMP_MS,TIMESTAMP,TIMESTAMP_NS",
    21: "DECIMAL,FLOAT,DOUBLE",
    25: "VARCHAR,BLOB,INTERVAL,UTINYINT,USMALLINT,UINTEGER,UBIGINT,TIMESTAMP WITH TIME ZONE,TIMESTAMPTZ_NS",
    34: "TIME WITH TIME ZONE,TIME_NS,BIT",
    49: "UHUGEINT,HUGEINT",
    54: "UUID",
    100: "STRUCT,LIST,MAP",
    104: "ENUM",
    107: "UNION,ARRAY,VARIANT,TUPLE",
}
_IDS = {name: number for first, run in _RUNS.items() for number, name in enumerate(run.split(","), first)}
_BITS = {"TINYINT": 8, "SMALLINT": 16, "INTEGER": 32, "BIGINT": 64, "HUGEINT": 128, "FLOAT": 24, "DOUBLE": 53}
_CATEGORIES = {"BOOLEAN": "BOOLEAN", "VARCHAR": "STRING", "DATE": "DATETIME", "INTERVAL": "DATETIME"}
_SIZES = {
    "STRUCT": 0,
    "UNION": 0,
    "ARRAY": 0,
    "TUPLE": 0,
    "VARCHAR": 16,
    "BLOB": 16,
    "BIT": 16,
    "LIST": 16,
    "MAP": 16,
}
# PostgreSQL's names and numbers for the types that it has too.
_POSTGRES = {
    "BIGINT": ("int8", 20),
    "BIT": ("bit", 1560),
    "BLOB": ("bytea", 17),
    "BOOLEAN": ("bool", 16),
    "DATE": ("date", 1082),
    "DECIMAL": ("numeric", 1700),
    "DOUBLE": ("float8", 701),
    "FLOAT": ("float4", 700),
    "INTEGER": ("int4", 23),
    "INTERVAL": ("interval", 1186),
    "SMALLINT": ("int2", 21),
    "TIME": ("time", 1083),
    "TIME WITH TIME ZONE": ("timetz", 1266),
    "TIMESTAMP": ("timestamp", 1114),
    "TIMESTAMP WITH TIME ZONE": ("timestamptz", 1184),
    "UUID": ("uuid", 2950),
    "VARCHAR": ("varchar", 1043),
}
# Other types are numbered from where PostgreSQL numbers those of its users.
_FIRST_OWN_OID = 16384


def column_type_facts(type: SqlType) -> Row:
    logical = _logical(type)
    facts = {
        "data_type": type.name,
        "data_type_id": _IDS.get(logical),
        "pg_type_oid": _in_postgres(logical)[1],
    }
    if type.family is Family.DECIMAL:
        return {
            **facts,
            "numeric_precision": type.precision,
            "numeric_precision_radix": 10,
            "numeric_scale": type.scale,
        }
    if bits := _BITS.get(type.name):
        return {**facts, "numeric_precision": bits, "numeric_precision_radix": 2, "numeric_scale": 0}
    return facts


def types(survey: Survey) -> Iterator[Row]:
    for found in survey.found("type"):
        assert isinstance(found.entry.source, SqlType)
        own = {**found.facts("type"), **_facts(found.entry.source)}
        name = found.name.lower() if own["labels"] else own["pg_name"]
        yield own | {"pg_name": name, "pg_oid": own["type_oid"]}
    for name, type in sorted(built_in_spellings().items()):
        number = _IDS.get(_logical(type)) if name == _logical(type).lower() else None
        facts = {
            **place_facts(Place()),
            **_facts(type),
            "type_name": name,
            "type_oid": number,
            "internal": True,
            "pg_oid": number and _in_postgres(_logical(type))[1],
            "is_postgres": _logical(type) in _POSTGRES,
        }
        yield facts | {"type_size": None} if type.family is Family.DECIMAL else facts
    yield from map(_generic, ("ARRAY", "ENUM", "LIST", "MAP", "STRUCT", "TUPLE", "UNION"))


def _generic(logical: str) -> Row:
    """List a kind of type that needs parameters, such as LIST."""
    name, number = _in_postgres(logical)
    return {
        **place_facts(Place()),
        "type_name": name,
        "type_oid": _IDS[logical],
        "type_size": _SIZES.get(logical),
        "internal": True,
        "logical_type": logical,
        "type_category": None if logical == "ENUM" else "COMPOSITE",
        "pg_name": name,
        "pg_oid": number,
        "is_postgres": False,
        "parameters": [],
        "parameter_types": [],
    }


def _facts(type: SqlType) -> Row:
    logical = _logical(type)
    category = "DATETIME" if logical.startswith("TIME") else _CATEGORIES.get(logical)
    return {
        "type_size": _SIZES.get(logical, type.width),
        "logical_type": logical,
        "type_category": "NUMERIC" if type.is_numeric else "COMPOSITE" if type.children else category,
        "labels": list(type.members) if type.family is Family.ENUM else None,
        "pg_name": _in_postgres(logical)[0],
        "parameters": [],
        "parameter_types": [],
    }


def _in_postgres(logical: str) -> tuple[str, int | None]:
    number = _IDS.get(logical)
    return _POSTGRES.get(logical, (logical.lower(), number and number + _FIRST_OWN_OID))


def _logical(type: SqlType) -> str:
    if type.family in (Family.LIST, Family.ARRAY):
        return type.family.name
    return "VARCHAR" if type.family is Family.JSON else type.name.partition("(")[0].strip('"')
