"""The options of `function`, `aggregate` and `window_function`, checked as settings are."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Annotated, Any, get_args

from pelton.planner.common.allowed import SWITCH, Between, OneOf
from pelton.planner.common.frozen import frozen
from pelton.planner.errors import ArgumentError, suggestion

_LEAST_POSITIVE = 1e-6
_ONLY_REMOTE = ("concurrency", "retries", "timeout", "rate_limit")


@frozen
class Options:
    compile: Annotated[bool | None, SWITCH] = None
    on_error: Annotated[str, OneOf("raise", "null")] = "raise"
    vectorized: Annotated[bool, SWITCH] = False
    side_effects: Annotated[bool, SWITCH] = False
    parallel: Annotated[bool | None, SWITCH] = None
    remote: Annotated[bool, SWITCH] = False
    concurrency: Annotated[int, Between(1, 4096, whole=True)] = 8
    retries: Annotated[int, Between(0, 1000, whole=True)] = 0
    timeout: Annotated[float | None, Between(_LEAST_POSITIVE)] = None
    rate_limit: Annotated[float | None, Between(_LEAST_POSITIVE)] = None

    @staticmethod
    def of(given: Mapping[str, Any], allowed: tuple[str, ...] | None = None) -> "Options":
        declared = {
            option.name: option for option in fields(Options) if not allowed or option.name in allowed
        }
        parsed = {}
        for name, value in given.items():
            if name not in declared:
                raise ArgumentError(
                    f'There is no option "{name}".{suggestion(name, declared)} '
                    f"The options are: name, {', '.join(declared)}"
                )
            kind = get_args(declared[name].type)[1]
            try:
                parsed[name] = None if value is None is declared[name].default else kind.parse(value)
            except (ValueError, OverflowError):
                raise ArgumentError(f'The option "{name}" must be {kind}, not {value!r}') from None
        options = Options(**parsed)  # type: ignore[arg-type]
        for name in _ONLY_REMOTE:
            if not options.remote and getattr(options, name) != getattr(Options, name):
                raise ArgumentError(
                    f'The option "{name}" applies only with remote=True. Add that, or drop it'
                )
        if options.remote and options.parallel is not None:
            raise ArgumentError('The option "parallel" doesn\'t apply with remote=True. Use concurrency')
        return options


def is_chosen(option: str, value: object, usual: str, other: str) -> bool:
    """Whether a two-way option is the `other`. DuckDB's are given as text, as an enum or as its number."""
    text = str(getattr(value, "name", value)).lower()
    if text not in (usual, other, "", "0", "1"):
        raise ArgumentError(f"The option \"{option}\" must be '{usual}' or '{other}', not {value!r}")
    return text in (other, "1")
