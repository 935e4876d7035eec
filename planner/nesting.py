"""The planner walks trees recursively, so Python's stack limits how deeply a statement can nest."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from pelton.planner.errors import ProgrammingError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def refusing_deep_nesting(step: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Turn the stack's overflow within `step` into an error about the statement."""

    @wraps(step)
    def guarded(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        try:
            return step(*arguments, **options)
        except RecursionError:
            raise ProgrammingError("The statement is nested too deeply") from None

    return guarded
