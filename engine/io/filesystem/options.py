"""The options of reading and writing files. Each is a field, annotated with its values and other names."""

from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, ClassVar, Self, get_args

from pelton.planner.common.allowed import Allowed
from pelton.planner.common.frozen import frozen
from pelton.planner.errors import (
    BinderException,
    NotImplementedException,
    suggestion,
)


@frozen
class Checked:
    """A kind of value, which `convert` refuses with ValueError, TypeError or LookupError."""

    description: str
    convert: Callable[[Any], object]

    def parse(self, value: object) -> object:
        try:
            return self.convert(value)
        except (TypeError, LookupError, AttributeError):
            raise ValueError from None

    def __str__(self) -> str:
        return self.description


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError
    return value


def _texts(value: Any) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(map(_text, value))


def _character(value: object) -> str:
    character = {"\\t": "\t"}.get(_text(value), _text(value))
    if len(character.encode()) > 1:
        raise NotImplementedException(
            f"A separator or a quote of more than one byte, as {character!r}, is not supported"
        )
    if character in ("\n", "\r"):
        raise ValueError
    return character


def _separator(value: object) -> str:
    if not (character := _character(value)):
        raise ValueError
    return character


def _format(value: object) -> str:
    from pelton.kernels.functions.scalar.times.formats.parsing import program_of

    text = _text(value)
    if text.lower() in ("iso", "auto"):
        return ""
    program_of(text)
    return text


ANYTHING = Checked("anything", lambda value: value)
TEXT = Checked("text", _text)
TEXTS = Checked("text or a list of texts", _texts)
CHARACTER = Checked("one ASCII character, or none", _character)
SEPARATOR = Checked("one ASCII character", _separator)
FORMAT = Checked("a format, such as '%d/%m/%Y'", _format)


@frozen
class Options:
    # DuckDB's options that change no answer, and those that Pelton lacks.
    ignored: ClassVar[tuple[str, ...]] = ()
    lacking: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def of(cls, owner: str, given: Mapping[str, object]) -> Self:
        """Parse the options that were given. One that is None is as if not given."""
        declared, parsed = _declarations(cls), dict[str, Any]()
        for spelling, value in given.items():
            if value is None or spelling in cls.ignored or (spelling in cls.lacking and value is False):
                continue
            if spelling in cls.lacking:
                raise NotImplementedException(f"The option {spelling} of {owner} is not supported")
            if spelling not in declared:
                raise BinderException(f'{owner} has no option "{spelling}".{suggestion(spelling, declared)}')
            name, allowed = declared[spelling]
            try:
                parsed[name] = allowed.parse(value)
            except (ValueError, OverflowError):
                raise BinderException(
                    f"The option {spelling} of {owner} must be {allowed}, not {value!r}"
                ) from None
        return cls(**parsed)

    @classmethod
    def described(cls) -> dict[str, tuple[object, str]]:
        """Return each spelling's default, and what it may be."""
        defaults = {option.name: option.default for option in fields(cls)}
        return {
            spelling: (defaults[name], str(allowed) if spelling == name else f"the same as {name}")
            for spelling, (name, allowed) in _declarations(cls).items()
        }


def _declarations(options: type[Options]) -> dict[str, tuple[str, Allowed]]:
    return {
        spelling: (option.name, allowed)
        for option in fields(options)
        for allowed, *aliases in [get_args(option.type)[1:]]
        for spelling in (option.name, *aliases)
    }
