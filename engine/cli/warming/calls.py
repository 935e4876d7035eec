"""A call of every function, with types from its signatures and constants from its examples."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import permutations, product
from typing import NamedTuple

from pelton.cli.warming.values import Values, kinds_of
from pelton.kernels.declarations.index import INDEX
from pelton.kernels.declarations.registry import Entry
from pelton.kernels.library import library
from pelton.planner import types as t
from pelton.planner.binder.function.windows import WINDOW_FUNCTIONS
from pelton.planner.logical.catalog import Parameter, Signature, Wildcard
from pelton.planner.types import Family, SqlType
from pelton.planner.types.nested_types import list_of, map_of, struct_of

_FOLDERS = ("json", "numbers", "regexes", "texts", "times")
FAMILIES = ("aggregate", "cast", "syntax", "window", "general", "nested", *_FOLDERS)
TypeOf = Callable[[str], SqlType | None]
# A call's arguments, each a column or the SQL of a constant.
Choice = Sequence[Values | str]


class Argument(NamedTuple):
    """The columns and the constants that may be passed, each in order of preference."""

    columns: Sequence[Values]
    constants: Sequence[str] = ()


class Case(NamedTuple):
    """A `call` with `{0}`, `{1}` and so on for its arguments. An aggregate may be grouped `by` something."""

    name: str
    family: str
    call: str
    arguments: Sequence[Argument]
    by: str = ""

    def choices(self) -> list[Choice]:
        """List the ways to fill the arguments, those with the most columns first."""
        options: list[list[tuple[int, Values | str]]] = [
            [*enumerate(each.columns), *enumerate(each.constants, 2 * bool(each.columns))]
            for each in self.arguments
        ]
        ranked = sorted(product(*options), key=lambda choice: sum(rank for rank, _ in choice))
        choices: list[Choice] = [[argument for _, argument in choice] for choice in ranked]
        needs_column = any(each.columns for each in self.arguments)
        return [each for each in choices if not needs_column or columns_in(each)]

    def with_constants(self, choice: Choice, kept: int = 0) -> list[Choice]:
        """List the ways to keep one of a choice's columns, and make any others constants."""
        if len(columns := columns_in(choice)) < 2:
            return []
        place = choice.index(columns[kept])
        options: list[Choice] = [
            [given] if at == place or isinstance(given, str) else [*argument.constants[:1], given.constant()]
            for at, (given, argument) in enumerate(zip(choice, self.arguments, strict=True))
        ]
        return list(product(*options))


def columns_in(choice: Choice) -> list[Values]:
    return [each for each in choice if isinstance(each, Values)]


_MONEY, _NUMBERS = t.decimal(18, 2), list_of(t.BIGINT)
_STRUCT, _MAP = struct_of(("a", "b"), (t.BIGINT, t.VARCHAR)), map_of(t.VARCHAR, t.BIGINT)
_STAND_INS = {Wildcard.DECIMAL: _MONEY, Wildcard.LIST: _NUMBERS, Wildcard.STRUCT: _STRUCT, Wildcard.MAP: _MAP}
_PREFERRED = (t.BIGINT, t.DOUBLE, t.TIMESTAMP, t.TIMESTAMPTZ, t.TIME)
_EVERYDAY = (t.BIGINT, t.DOUBLE, t.VARCHAR)
_CAST_TYPES = (
    *(t.BOOLEAN, t.INTEGER, t.BIGINT, t.HUGEINT, _MONEY, t.decimal(38, 6), t.FLOAT, t.DOUBLE, t.VARCHAR),
    *(t.BLOB, t.DATE, t.TIME, t.TIMESTAMP, t.TIMESTAMP_NS, t.TIMESTAMPTZ, t.INTERVAL, t.UUID, t.JSON),
    *(_NUMBERS, list_of(t.DOUBLE), _STRUCT, _MAP),
)
# These are syntax, which the binder handles, so no signature declares them.
_SYNTAX = (
    *("{0}", "{0} = {1}", "{0} < {1}", "{0} IS DISTINCT FROM {1}", "{0} BETWEEN {1} AND {2}"),
    *("{0} IN ({1}, {2})", "coalesce({0}, {1})", "nullif({0}, {1})", "if({0} < {1}, {0}, {2})"),
)
# Their signatures don't say enough: unrelated values would fail, do nothing, or make lists of millions.
_RELATED = {
    "range": [
        ("range({0} % 9)", t.BIGINT),
        ("range({0}, {0} + INTERVAL 4 DAY, INTERVAL 1 DAY)", t.TIMESTAMP),
    ],
    "generate_series": [("generate_series({0}, {0} + 9, 2)", t.BIGINT)],
    "map": [("map([1, 2], [{0}, {0} + 1])", t.BIGINT)],
    "map_from_entries": [("map_from_entries([(1, {0}), (2, {0})])", t.BIGINT)],
    "list_where": [("list_where({0}, [true, false])", _NUMBERS)],
    "list_slice": [("{0}[2:-2]", _NUMBERS), ("{0}[1:5:2]", _NUMBERS), ("{0}[2:-2]", t.VARCHAR)],
    "map_extract_value": [("{0}['b']", _MAP)],
    "list_bool_and": [("list_bool_and({0})", list_of(t.BOOLEAN))],
    "list_bool_or": [("list_bool_or({0})", list_of(t.BOOLEAN))],
    "assert_true": [("assert_true({0} > 0) IS NULL", t.BIGINT)],
    "error": [("CASE WHEN {0} < 0 THEN error('negative') ELSE {0} END", t.BIGINT)],
}
# These are tried where the example has no such argument, or one that doesn't suit the overload.
_OPTIONS = {
    Family.TEXT: ["'i'", "'a'", "'hour'", "'Europe/Oslo'", "'DESC'", "'NULLS FIRST'", "'string_agg'"],
    Family.JSON: ["'$.items'"],
    Family.INTEGER: ["2"],
    Family.LIST: ["[0.1, 0.5, 0.9]", "['hour', 'minute']", "['%d %b %Y, %I %p']", "['1', '5']"],
}
_WRITTEN_TIMES = "strftime({}, '%d %b %Y, %I %p')"
_FIRST_IS_FORMAT = ("printf", "format")
_FRAMES = {
    "running": "ORDER BY id ROWS UNBOUNDED PRECEDING",
    "moving": "PARTITION BY part ORDER BY id ROWS 20 PRECEDING",
}
# Over a running frame, the results of these would grow with the square of the rows.
_GROWING = (
    "string_agg",
    "list",
    "histogram",
    "json_group_array",
    "json_group_object",
    "json_group_structure",
)


def cases(type_of: TypeOf, *, every_overload: bool) -> Iterator[Case]:
    functions = library()
    for entry in functions.scalars.loaded().entries:
        yield from _calls(entry, type_of, every_overload)
    for entry in functions.aggregates.loaded().entries:
        calls = list(_calls(entry, type_of, every_overload))
        for call in calls:
            yield call._replace(family="aggregate")
            yield call._replace(name=f"{call.name} grouped", family="aggregate", by="part")
        for frame, clause in _FRAMES.items():
            if frame == "moving" or entry.names[0] not in _GROWING:
                yield _over(calls[0], frame, clause)
    for name, (least, _, type) in WINDOW_FUNCTIONS.items():
        values = [Argument(kinds_of(t.BIGINT, 0))] * (type is None)
        arguments = values + [Argument((), ["3"])] * (least - len(values))
        call = Case(name, "window", _call(name, len(arguments)), arguments)
        yield from (_over(call, frame, clause) for frame, clause in _FRAMES.items())
    for syntax in _SYNTAX:
        for type in (*_EVERYDAY, _MONEY, t.TIMESTAMP, _NUMBERS):
            (first, *_), count = kinds_of(type, 0), len(set(re.findall(r"\{\d}", syntax)))
            arguments = [Argument([first._replace(seed=at)]) for at in range(count)]
            yield Case(syntax.format(*[type] * 3), "syntax", syntax, arguments)
    yield from _casts(type_of)


def _over(call: Case, frame: str, clause: str) -> Case:
    return call._replace(name=f"{call.name} {frame}", family="window", call=f"{call.call} OVER ({clause})")


def _casts(type_of: TypeOf) -> Iterator[Case]:
    for source, target in permutations(_CAST_TYPES, 2):
        columns = kinds_of(source, 0)
        if source in (t.VARCHAR, t.JSON):
            spelt = "to_json({})" if source is t.JSON else "({})::VARCHAR"
            columns = [Values(spelt.format(each.template)) for each in kinds_of(target, 0)]
        if type_of(f"({columns[-1].constant()})::{target}"):
            yield Case(f"{source}::{target}", "cast", f"{{0}}::{target}", [Argument(columns)])


def _calls(entry: Entry, type_of: TypeOf, every_overload: bool) -> Iterator[Case]:
    name, family = entry.names[0], _family(entry)
    if name in _RELATED:
        for call, type in _RELATED[name]:
            yield Case(f"{name}: {call.format(type)}", family, call, [Argument(kinds_of(type, 0))])
        return
    example = [(text, type_of(text)) for text in _example_arguments(entry)]
    seen = set()
    for signature in sorted(entry.signatures, key=_unusual):
        for types in _typings(signature, [type for _, type in example], family, every_overload):
            key = tuple(type and (type if every_overload else type.family) for type in types)
            if key in seen:
                continue
            seen.add(key)
            arguments = [_argument(signature, at, type, example, family) for at, type in enumerate(types)]
            label = f"{name}({', '.join(str(type or 'lambda') for type in types)})"
            yield Case(label, family, _call(name, len(types), example), arguments)


def _unusual(signature: Signature) -> int:
    return sum(parameter not in _PREFERRED for parameter in signature.parameters)


def _family(entry: Entry) -> str:
    """Name the folder that declares a function, such as `texts` or `nested`."""
    modules = [module for module, names in INDEX.items() if entry.names[0] in names]
    declaring = entry.signatures[0].build.__module__.removeprefix("pelton.kernels.")
    if declaring not in modules and len(modules) > 1:
        is_numeric = all(getattr(each, "is_numeric", False) for each in entry.signatures[0].parameters)
        return "numbers" if is_numeric else "times"
    module = declaring if declaring in modules else modules[0]
    if ".nested." in module or "list_" in module:
        return "nested"
    return next((folder for folder in _FOLDERS if f".{folder}." in module), "general")


def _typings(
    signature: Signature, example: Sequence[SqlType | None], family: str, all_lists: bool
) -> Iterator[list[SqlType | None]]:
    """Yield argument types for an overload. One that takes anything is tried with the everyday types."""
    parameters = list(signature.parameters)
    if signature.variadic:
        parameters += parameters[-1:] * (len(example) - len(parameters))
    shown = [*example, *[t.BIGINT] * len(parameters)]
    types = [_type(parameter, type, family) for parameter, type in zip(parameters, shown, strict=False)]
    is_open = parameters[:1] in ([Wildcard.ANY], [Wildcard.COMMON]) and family == "general"
    if parameters[:1] == [Wildcard.LIST] and types[0] and types[0].family is Family.LIST:
        element = types[0].children[0]
        swaps = ({element: each, types[0]: list_of(each)} for each in _EVERYDAY if not element.is_nested)
        yield from ([type and swap.get(type, type) for type in types] for swap in swaps if all_lists)
    if not is_open or (types[0] and types[0].family is Family.ENUM):
        yield types
        return
    for everyday in _EVERYDAY:
        yield [
            everyday if not at or parameter is Wildcard.COMMON else type
            for at, (parameter, type) in enumerate(zip(parameters, types, strict=True))
        ]


def _type(parameter: Parameter, shown: SqlType | None, family: str) -> SqlType | None:
    if isinstance(parameter, SqlType):
        return parameter
    if parameter in _STAND_INS and not (shown and shown.is_nested):
        return _STAND_INS[parameter]
    if shown is t.VARCHAR and family == "json":
        return t.JSON
    if family == "json" and shown is t.BIGINT:
        return t.JSON
    return t.BIGINT if shown in (t.INTEGER, t.NULL) else shown


def _argument(
    signature: Signature,
    at: int,
    type: SqlType | None,
    example: Sequence[tuple[str, SqlType | None]],
    family: str,
) -> Argument:
    def fits(shown: SqlType | None) -> bool:
        if type is None or shown is None:
            return type is shown
        return (
            shown.family is type.family
            or {shown, type} <= {t.VARCHAR, t.JSON}
            or shown.is_numeric is type.is_numeric is True
        )

    shown = [text for text, own in [*example[at : at + 1], *example] if fits(own)][:1]
    constants = shown + (_OPTIONS.get(type.family, []) if type else [])
    is_path = family == "json" and at and not (shown and shown[0][1:2] in '[{"')
    is_format = signature.name in _FIRST_IS_FORMAT and not at and signature.variadic
    if type is None or is_path or is_format or at in signature.constants:
        return Argument((), constants)
    columns = kinds_of(type, at)
    if signature.name.endswith("strptime"):
        columns = [Values(_WRITTEN_TIMES.format(kinds_of(t.TIMESTAMP, 0)[0].template))]
    return Argument(columns, constants)


def _call(name: str, count: int, example: Sequence[tuple[str, SqlType | None]] = ()) -> str:
    places = [f"{{{at}}}" for at in range(count)]
    if not name[0].isalpha():
        return f"({name} {places[0]})" if count == 1 else f"({places[0]} {name} {places[1]})"
    if name in ("struct_pack", "struct_insert", "struct_update"):
        places[-1:] = [f"{'z' if name == 'struct_insert' else 'a'} := {place}" for place in places[-1:]]
    return f'"{name}"({", ".join(places)})'


def _example_arguments(entry: Entry) -> list[str]:
    """Return the arguments, as SQL, of the first example that calls the function by name."""
    for example in entry.examples:
        if call := re.search(rf"""\b(?:{"|".join(map(re.escape, entry.names))})"?\(""", example, re.I):
            return [
                re.sub(r"^\w+ := |^(x|y|w|k|v|key)$", _stand_in, each)
                for each in _split(example[call.end() :])
            ]
    for example in entry.examples:
        for name in entry.names:
            left, found, right = example.partition(f" {name} ")
            if found:
                return [left, right]
    return []


def _stand_in(column: re.Match[str]) -> str:
    return "1" if column[1] else ""


def _split(text: str) -> Iterator[str]:
    """Yield the parts between commas, as far as the bracket that closes the call."""
    depth = start = 0
    for token in re.finditer(r"'[^']*'|lambda [^:]*:|[][(){},]", text):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if depth < 0 or (not depth and token[0] == ","):
            if part := text[start : token.start()].strip():
                yield part
            start = token.end()
        if depth < 0:
            return
