"""An expression whose methods are the functions for one kind of value."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import ClassVar

from pelton.api.expression.expression import Expression, called
from pelton.planner.common.keywords import words

# These take their subject second.
_SUBJECT_SECOND = (
    "concat_ws",
    "date_diff",
    "date_part",
    "date_sub",
    "date_trunc",
    "list_prepend",
    "time_bucket",
)


class Namespace(Expression):
    """Any method that an expression lacks is the function of that name, after the `_prefix`."""

    _prefix = ""
    _renamed: ClassVar[Mapping[str, str]] = {}

    def __init__(self, subject: Expression) -> None:
        vars(self).update(vars(subject))

    def __getattr__(self, method: str) -> Callable[..., Expression]:
        if method.startswith("_"):
            raise AttributeError(method)
        return partial(self._applied, self._renamed.get(method, self._prefix + method))

    def _applied(self, function: str, *arguments: object, **named: object) -> Expression:
        at = function in _SUBJECT_SECOND
        return called(function, *arguments[:at], self, *arguments[at:], **named)


class _Times(Namespace):
    _renamed: ClassVar = {method: f"date_{method}" for method in ("diff", "part", "sub", "trunc")}


class _Json(Namespace):
    _prefix = "json_"
    _renamed: ClassVar = {"parse": "json"}


class _Lists(Namespace):
    _prefix = "list_"
    _renamed: ClassVar = {"flatten": "flatten", "mask": "list_where"}
    # Here these aggregate one list's elements, and not a column's rows.
    _WITHIN_A_LIST = words(
        """
        any_value avg bit_and bit_or bool_and bool_or count entropy first kurtosis last max median min mode
        product skewness string_agg sum
        """
    )

    def __getattribute__(self, name: str) -> object:
        return self.__getattr__(name) if name in _Lists._WITHIN_A_LIST else super().__getattribute__(name)


NAMESPACES: Mapping[str, type[Namespace]] = {"str": Namespace, "dt": _Times, "list": _Lists, "json": _Json}
