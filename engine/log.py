"""The `pelton` logger, which is told of each decision, and warnings that point at the user's own line."""

import logging
import sys
import warnings

from pelton.planner.errors import DataWarning

log = logging.getLogger("pelton")


def warn(message: str) -> None:
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(("pelton.", "contextlib")):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, DataWarning, stacklevel=level)
