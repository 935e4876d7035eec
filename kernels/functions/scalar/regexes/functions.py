"""The functions. Constant patterns are checked while binding, so that a call can run on a dictionary."""

from collections.abc import Callable
from typing import Any

from pelton.kernels.compiler.memory import U8, Text
from pelton.kernels.compiler.primitives import is_below, make_text
from pelton.kernels.declarations.scalar import Space, arrow, call, macro, native
from pelton.kernels.functions.scalar.constants import integer
from pelton.kernels.functions.scalar.nested.lists import list_zip
from pelton.kernels.functions.scalar.regexes import matcher
from pelton.kernels.functions.scalar.regexes.patterns import (
    check_options,
    group_count,
    of_glob,
    prepared,
    replacement_parts,
)
from pelton.kernels.functions.scalar.regexes.varying import (
    ANYWHERE,
    GLOB,
    WHOLE,
    names_no_group,
    program_for,
    programs_of,
)
from pelton.kernels.values.nested.building import packed, retyped, unless_null
from pelton.planner.errors import BinderException
from pelton.planner.logical.expressions import And, Case, Coalesce, Expr, IsNull, Literal, Not, only_where
from pelton.planner.logical.values import python_value
from pelton.planner.types import BLOB, BOOLEAN, INTEGER, VARCHAR, SqlType
from pelton.planner.types.nested_types import list_of, struct_of

_NO_OPTIONS = Literal("", VARCHAR)
_WHOLE = integer(0)
_TEXT_AND_PATTERN = (VARCHAR, VARCHAR)
_WITH_OPTIONS = (VARCHAR, VARCHAR, VARCHAR)
_WITH_GROUP = ((VARCHAR, VARCHAR, INTEGER), (VARCHAR, VARCHAR, INTEGER, VARCHAR))
_TEXTS = list_of(VARCHAR)
_WITH_NAMES = ((VARCHAR, VARCHAR, _TEXTS), (VARCHAR, VARCHAR, _TEXTS, VARCHAR))
_BACKSLASH, _UNDERSCORE, _ZERO, _A = b"\\_0a"


@arrow(can_fail=True)
def _by_regex(texts: Any, operation: str, *arguments: Any) -> Any:
    from pelton.kernels.functions.scalar.regexes import arrow_operations, arrow_searches

    return arrow_searches.for_each_value(getattr(arrow_operations, operation), texts, *arguments)


def _operation(name: str, type: SqlType, text: Expr, *arguments: Expr, is_safe: bool) -> Expr:
    return call(_by_regex, [text, Literal(name, VARCHAR), *arguments], type, is_safe=is_safe)


def _program(pattern: Expr, known: str | None, options: Literal, manner: str = ANYWHERE) -> Expr | None:
    """The matcher's program for each row, or None if it can't run a constant pattern."""
    if not isinstance(pattern, Literal):
        return programs_of(pattern, options, manner)
    program = known and program_for(known, manner)
    return Literal(program, BLOB) if program else None


def _by_program(
    body: Callable[..., Any], program: Expr | None, slow: Expr, text: Expr, *options: Expr
) -> Expr:
    """Try the matcher first, and leave to `slow` the rows that have no program or on which it gives up."""
    return Coalesce((call(body, [text, program, *options], slow.type), slow)) if program else slow


def _checked(pattern: Expr, options: Literal, extra: str = "") -> str | None:
    """Check the options and the pattern. Returns the prepared pattern if it is constant, and else None."""
    letters = check_options(options.value, extra)
    if isinstance(pattern, Literal) and isinstance(pattern.value, str):
        return prepared(pattern.value, letters)
    return None


@macro(
    "regexp_matches",
    _TEXT_AND_PATTERN,
    _WITH_OPTIONS,
    examples={"regexp_matches('Turbine', '^t.r', 'i')": True},
    constants=(2,),
)
def regexp_matches(text: Expr, pattern: Expr, options: Literal = _NO_OPTIONS) -> Expr:
    """Whether a pattern, in RE2's syntax, matches anywhere. The options are `i` to ignore case, `s` to let
    `.` match a newline, and `l` for a literal pattern."""
    known = _checked(pattern, options)
    return _by_program(
        matcher.matches,
        _program(pattern, known, options),
        _operation("matches", BOOLEAN, text, pattern, options, is_safe=bool(known)),
        text,
    )


@macro(
    "regexp_full_match",
    _TEXT_AND_PATTERN,
    _WITH_OPTIONS,
    examples={"regexp_full_match('turbine', 't.r')": False},
    constants=(2,),
)
def regexp_full_match(text: Expr, pattern: Expr, options: Literal = _NO_OPTIONS) -> Expr:
    """Whether a pattern matches the whole text, also written `~` and SIMILAR TO."""
    known = _checked(pattern, options)
    slow = _operation("matches_fully", BOOLEAN, text, pattern, options, is_safe=bool(known))
    return _by_program(matcher.matches, _program(pattern, known, options, WHOLE), slow, text)


@macro("~~~", _TEXT_AND_PATTERN, examples={"\"~~~\"('a.csv', '[a-c]*.cs?')": True})
def glob(text: Expr, pattern: Expr) -> Expr:
    """GLOB: `*` matches any characters, `?` one, `[a-c]` one of those, and `[!a-c]` any other."""
    known = (
        of_glob(pattern.value) if isinstance(pattern, Literal) and isinstance(pattern.value, str) else None
    )
    slow = _operation("matches_glob", BOOLEAN, text, pattern, is_safe=True)
    return _by_program(matcher.matches, _program(pattern, known, _NO_OPTIONS, GLOB), slow, text)


@macro(
    "regexp_replace",
    _WITH_OPTIONS,
    (*_WITH_OPTIONS, VARCHAR),
    examples={r"regexp_replace('a1b22', '(\d+)', '<\1>')": "a<1>b22"},
    constants=(3,),
)
def regexp_replace(text: Expr, pattern: Expr, replacement: Expr, options: Literal = _NO_OPTIONS) -> Expr:
    r"""The text with the first match replaced, or every match with the option `g`. `\1` stands for a
    group."""
    known, is_safe = _checked(pattern, options, "g"), False
    if known and isinstance(replacement, Literal) and isinstance(replacement.value, str):
        is_safe = bool(replacement_parts(replacement.value, known))
    slow = _operation("replace", VARCHAR, text, pattern, replacement, options, is_safe=is_safe)
    program = _program(pattern, known, options)
    if program and not is_safe:
        program = only_where(names_no_group(replacement), program)
    return _by_program(matcher.replace, program, slow, text, replacement, _has("g", options))


@macro(
    "regexp_extract",
    _TEXT_AND_PATTERN,
    _WITH_OPTIONS,
    *_WITH_GROUP,
    examples={"regexp_extract('https://a.org/b', '//([^/]+)', 1)": "a.org"},
    constants=(2, 3),
)
def regexp_extract(
    text: Expr, pattern: Expr, group: Literal = _WHOLE, options: Literal = _NO_OPTIONS
) -> Expr:
    """The first match, or one of its groups. With no match it is empty, or the text under the option `k`."""
    if group.type is VARCHAR:
        group, options = _WHOLE, group
    if not isinstance(group.value, int):
        return _operation("extract", VARCHAR, text, Literal("", VARCHAR), _WHOLE, _NO_OPTIONS, is_safe=True)
    if not 0 <= group.value <= 9:
        raise BinderException("The group of regexp_extract must be from 0 to 9")
    return _extracted(text, pattern, group, options)


def _extracted(text: Expr, pattern: Expr, group: Literal, options: Literal) -> Expr:
    known = _checked(pattern, options, "k")
    slow = _operation("extract", VARCHAR, text, pattern, group, options, is_safe=bool(known))
    return _by_program(
        matcher.extract, _program(pattern, known, options), slow, text, group, _has("k", options)
    )


def _has(option: str, options: Literal) -> Literal:
    return Literal(option in str(options.value), BOOLEAN)


@macro(
    "regexp_extract",
    *_WITH_NAMES,
    examples={r"regexp_extract('a=1', '(\w)=(\d)', ['key', 'value'])": {"key": "a", "value": "1"}},
    constants=(1, 2, 3),
)
def regexp_extract_groups(text: Expr, pattern: Expr, names: Literal, options: Literal = _NO_OPTIONS) -> Expr:
    """The first groups of the first match, as a struct with these names."""
    labels = _group_names(pattern, names, options)
    groups = [_extracted(text, pattern, integer(group + 1), options) for group in range(len(labels))]
    type = struct_of(tuple(labels), (VARCHAR,) * len(labels))
    return Case(((IsNull(text), Literal(None, type)),), packed(groups, type))


@macro(
    "regexp_extract_all",
    _TEXT_AND_PATTERN,
    *_WITH_GROUP,
    examples={r"regexp_extract_all('a1b22', '\d+')": ["1", "22"]},
    constants=(3,),
)
def regexp_extract_all(
    text: Expr, pattern: Expr, group: Expr = _WHOLE, options: Literal = _NO_OPTIONS
) -> Expr:
    """Every match, or one group of each."""
    known = _checked(pattern, options)
    number = group.value if isinstance(group, Literal) else None
    is_safe = bool(known and isinstance(number, int) and 0 <= number <= group_count(known))
    slow = _operation("extract_all", _TEXTS, text, pattern, group, options, is_safe=is_safe)
    return _by_program(matcher.extract_all, _program(pattern, known, options), slow, text, group)


@macro(
    "regexp_extract_all",
    *_WITH_NAMES,
    examples={
        r"regexp_extract_all('a1 b', '(\w)(\d)?', ['k', 'v'])": [{"k": "a", "v": "1"}, {"k": "b", "v": None}]
    },
    constants=(1, 2, 3),
)
def regexp_extract_all_groups(
    text: Expr, pattern: Expr, names: Literal, options: Literal = _NO_OPTIONS
) -> Expr:
    """The first groups of every match, as structs with these names."""
    labels = _group_names(pattern, names, options)
    groups = [regexp_extract_all(text, pattern, integer(group + 1), options) for group in range(len(labels))]
    type = list_of(struct_of(labels, [VARCHAR] * len(labels)))
    return unless_null(text, retyped(list_zip(*groups), type))


def _group_names(pattern: Expr, names: Literal, options: Literal) -> list[str]:
    known, labels = _checked(pattern, options), python_value(names.value, names.type)
    if not known or not isinstance(labels, list) or not labels or None in labels:
        raise BinderException("Extracting groups by name needs a pattern, and names that aren't NULL")
    if len({label.lower() for label in labels}) < len(labels) or len(labels) > group_count(known):
        raise BinderException("Extracting groups by name needs distinct names, and a group for each")
    return labels


@macro(
    "string_split_regex str_split_regex regexp_split_to_array",
    _TEXT_AND_PATTERN,
    _WITH_OPTIONS,
    examples={"string_split_regex('a, b,c', ', *')": ["a", "b", "c"]},
    constants=(2,),
)
def split_by_regex(text: Expr, pattern: Expr, options: Literal = _NO_OPTIONS) -> Expr:
    """The pieces between the matches. A NULL pattern leaves the text whole."""
    known = _checked(pattern, options)
    pieces = _operation("split", _TEXTS, text, pattern, options, is_safe=bool(known))
    pieces = _by_program(matcher.split, _program(pattern, known, options), pieces, text)
    if known:
        return pieces
    return Case(((And((IsNull(pattern), Not(IsNull(text)))), packed([text], _TEXTS)),), pieces)


@native(
    "regexp_escape", ((VARCHAR,), VARCHAR), examples={"regexp_escape('a.b')": r"a\.b"}, size=Space(per_byte=4)
)
def regexp_escape(space: U8, text: Text) -> Text:
    """A pattern that matches just this text."""
    end = 0
    for at in range(len(text)):
        byte = text.data[at]
        is_plain = is_below((byte | 0x20) - _A, 26) or is_below(byte - _ZERO, 10) or byte == _UNDERSCORE
        space[end] = _BACKSLASH
        end += not is_plain and byte < 0x80
        if byte == 0:
            space[end], space[end + 1], end, byte = 0x78, _ZERO, end + 2, _ZERO
        space[end] = byte
        end += 1
    return make_text(space, end)
