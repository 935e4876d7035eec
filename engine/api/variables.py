"""The caller's variables, among which an unknown table name is looked up."""

import inspect
import sys
from collections.abc import Mapping
from types import FrameType

from pelton.config.settings import Settings

_INTERMEDIARIES = frozenset(["IPython", "pandas", "pelton", "polars", "sqlalchemy"])
# The frame, this function, and the call that counts.
_OWN_REFERENCES = 3


def caller_variables(settings: Settings) -> Mapping[str, object]:
    """Return the variables of the nearest frame that is the user's own, if the settings allow."""
    if not settings.python_enable_replacements:
        return {}
    frame = sys._getframe(1)
    while frame.f_back and _only_passes_on(str(frame.f_globals.get("__name__"))):
        frame = frame.f_back
    variables = _variables_of(frame)
    while settings.python_scan_all_frames and frame.f_back:
        frame = frame.f_back
        variables = _variables_of(frame) | variables
    return variables


def _only_passes_on(module: str) -> bool:
    package = module.partition(".")[0]
    # JupySQL's package has a name that a user's own could have.
    return package in _INTERMEDIARIES or (package == "sql" and "sql.magic" in sys.modules)


def _variables_of(frame: FrameType) -> dict[str, object]:
    own = frame.f_locals
    variables = {**frame.f_globals, **own}
    # Before Python 3.13, asking for a function's locals leaves a copy on its frame. That would keep alive
    # whatever the caller deletes afterwards, such as a large table or a reader that it means to cancel.
    if (
        isinstance(own, dict)
        and frame.f_code.co_flags & inspect.CO_OPTIMIZED
        and sys.getrefcount(own) <= _OWN_REFERENCES
    ):
        code = frame.f_code
        for name in (*code.co_varnames, *code.co_cellvars, *code.co_freevars):
            own.pop(name, None)
    return variables
