"""The variables of the code that wrote a statement, however many libraries have passed it on."""

import inspect
import sys
from collections.abc import Mapping

_INTERMEDIARIES = ("IPython", "pandas", "pelton", "polars", "sql", "sqlalchemy")
# The frame, the function below, and the call that counts.
_OWN_REFERENCES = 3


def users_variables() -> Mapping[str, object]:
    frame = sys._getframe()
    while frame.f_back and str(frame.f_globals.get("__name__")).partition(".")[0] in _INTERMEDIARIES:
        frame = frame.f_back
    own, code = frame.f_locals, frame.f_code
    variables = {**frame.f_globals, **own}
    # Before Python 3.13 the frame keeps this copy of a function's locals, and so all that it deletes later.
    if type(own) is dict and code.co_flags & inspect.CO_OPTIMIZED and sys.getrefcount(own) <= _OWN_REFERENCES:
        for name in (*code.co_varnames, *code.co_cellvars, *code.co_freevars):
            own.pop(name, None)
    return variables
