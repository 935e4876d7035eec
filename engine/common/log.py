"""The `pelton` logger, which is told of each decision, and warnings that point at the user's own line."""

import logging
import sys
import warnings

from pelton.planner.errors import DataWarning
from pelton.planner.urls import redacted

log = logging.getLogger("pelton")


def _redact(record: logging.LogRecord) -> bool:
    if (message := redacted(record.getMessage())) != record.getMessage():
        record.msg, record.args = message, ()
    return True


log.addFilter(_redact)


def warn(message: str) -> None:
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(("pelton.", "contextlib")):
        level, frame = level + 1, frame.f_back
    warnings.warn(redacted(message), DataWarning, stacklevel=level)
