"""Pelton's errors, in the tree that PEP 249 lays out."""

import difflib
from collections.abc import Iterable
from typing import Any

from pelton.planner.urls import redacted


class Error(Exception):
    """The base of every error that Pelton raises. Its message never holds a URL's keys."""

    def __init__(self, *arguments: object) -> None:
        super().__init__(*(redacted(each) if isinstance(each, str) else each for each in arguments))

    def __getattribute__(self, name: str) -> Any:
        """A library's error that this one stands in for may quote a URL, and log collectors follow it."""
        if name == "__context__" and self.__suppress_context__:
            return None
        return super().__getattribute__(name)


class InterfaceError(Error):
    """The Python interface was misused, as opposed to the SQL."""


class DatabaseError(Error):
    """A statement could not be carried out."""


class ProgrammingError(DatabaseError):
    """Bad SQL, an unknown name, or a wrong type or argument."""


class NotSupportedError(DatabaseError):
    """Valid SQL that Pelton lacks."""


class DataError(DatabaseError):
    """An overflow, a failed cast, or damaged or conflicting input."""


class OperationalError(DatabaseError):
    """A missing file, a full disk, the memory limit, a lost worker or an interrupt."""


class TransactionError(OperationalError):
    """A transaction conflicts with another, or an earlier error has aborted it."""


class IntegrityError(DatabaseError):
    """A constraint was broken."""


class InternalError(DatabaseError):
    """A fault in Pelton itself."""


class FunctionError(DatabaseError):
    """A user's function raised."""


class FunctionResultError(FunctionError, DataError):
    """A user's function gave a value that its declared type can't hold."""


class SequenceError(FunctionError, DataError):
    """A sequence has no value to give."""


class NoPartialError(ProgrammingError, NotSupportedError):
    """A statement can't have a partial result."""


class UnregisteredError(ProgrammingError, DataError):
    """A partial result needs a user's function that the connection lacks."""


class MissingVertexError(ProgrammingError, DataError):
    """A graph function was given a vertex that none of its edges has."""


class Warning(UserWarning):
    """The base of every warning that Pelton gives."""


class DataWarning(Warning):
    """Rows of a file were left out, or a column may not have been read as it was meant."""


class IncompleteResultWarning(Warning):
    """A partial result that lacks some groups or inputs was finalized."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or nothing when none is near.

    >>> suggestion("worker", ["fusion", "workers"])
    ' Did you mean "workers"?'
    """
    spellings = {candidate.lower(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.lower(), spellings, n=1, cutoff=0.5)
    return f' Did you mean "{spellings[nearest[0]]}"?' if nearest else ""
