"""Pelton's errors. PEP 249 lays out the tree, and its leaves have DuckDB's names."""

from collections.abc import Iterable, Mapping
from types import MappingProxyType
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


class IntegrityError(DatabaseError):
    """A constraint was broken."""


class InternalError(DatabaseError):
    """A fault in Pelton itself."""


class ParserException(ProgrammingError):
    """The text is not valid SQL."""


class BinderException(ProgrammingError):
    """The SQL is valid, but a column is unknown, or its types or clauses don't fit together."""


class CatalogException(ProgrammingError):
    """A table, function, type or other named object is missing, or its name is taken."""


class InvalidInputException(ProgrammingError):
    """An argument or a parameter has a value that it can't have."""


class DependencyException(ProgrammingError):
    """An object must stay, since another depends on it."""


class ConversionException(DataError):
    """A value has no counterpart in the type that it is cast to."""


class OutOfRangeException(DataError):
    """A result is too large for its type, or an argument is outside a function's domain."""


class IOException(OperationalError):
    """A file can't be found, read or written."""


class OutOfMemoryException(OperationalError):
    """A query needs more memory than it may have."""


class InterruptException(OperationalError):
    """A query was cancelled."""


class TransactionException(OperationalError):
    """A transaction conflicts with another, or an earlier error has aborted it."""


class ConnectionException(OperationalError, ProgrammingError):
    """A connection is closed, or can't be opened as asked."""


class ConstraintException(IntegrityError):
    """A change would break a key, a check or NOT NULL."""


class NotImplementedException(NotSupportedError):
    """A statement, an option or a call that DuckDB has is missing from Pelton."""


class InternalException(InternalError):
    """Pelton has failed in a way that it never should."""


class SequenceException(DatabaseError):
    """A sequence has no value to give."""


class FatalException(DatabaseError):
    """Pelton never raises this. It exists for scripts that catch it."""


class HTTPException(IOException):
    """A web server has refused a request. The `body` stays empty, since servers quote signatures in it."""

    status_code, reason, body = 0, "", ""
    headers: Mapping[str, str] = MappingProxyType({})


class InvalidTypeException(ProgrammingError):
    """Pelton never raises this. It exists for scripts that catch it."""


class PermissionException(DatabaseError):
    """Pelton never raises this. It exists for scripts that catch it."""


class ResourceInUseException(OperationalError):
    """Pelton never raises this, since a connection can work while a result is unfinished."""


class SerializationException(OperationalError):
    """Pelton never raises this. It exists for scripts that catch it."""


class SyntaxException(ProgrammingError):
    """Pelton raises ParserException instead. This exists for scripts that catch it."""


class TypeMismatchException(DataError):
    """Pelton raises ConversionException instead. This exists for scripts that catch it."""


class InvalidDataError(DataError, InvalidInputException):
    """A file is malformed, or a function has met a value that it can't take."""


class TransactionStateError(TransactionException, ProgrammingError):
    """BEGIN came within a transaction, or COMMIT or ROLLBACK outside one."""


class FunctionError(InvalidInputException):
    """A user's function raised."""


class FunctionResultError(FunctionError, ConversionException):
    """A user's function gave a value that its declared type can't hold."""


class UnknownResultError(FunctionResultError, NotImplementedException):
    """A user's function gave an object of a class that has no SQL type."""


class ArgumentError(InvalidInputException, TypeError):
    """A function was declared with an argument for which DuckDB's client raises TypeError."""


class NoSqlTypeError(ArgumentError, NotImplementedException):
    """A Python object was given as a type, but stands for none."""


class SequenceError(SequenceException, FunctionError, DataError):
    """A sequence has no value to give. It is drawn from as a user's function is called."""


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


def _publish(kind: type[Exception]) -> None:
    """The package exports each class above, so tracebacks name it as the package's own."""
    kind.__module__ = "pelton"
    for subclass in kind.__subclasses__():
        _publish(subclass)


_publish(Error)
_publish(Warning)


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or nothing when none is near.

    >>> suggestion("worker", ["fusion", "workers"])
    ' Did you mean "workers"?'
    """
    import difflib

    spellings = {candidate.lower(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.lower(), spellings, n=1, cutoff=0.5)
    return f' Did you mean "{spellings[nearest[0]]}"?' if nearest else ""
