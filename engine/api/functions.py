"""The part of a connection that makes Python's functions and classes callable from SQL."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self, TypeVar, overload

from pelton.api.types import DuckDBPyType
from pelton.planner.errors import InvalidInputException
from pelton.session.database import Database
from pelton.udf.options import Options, is_chosen

Declared = TypeVar("Declared", bound=Callable[..., Any])

_OPTIONS_OF_CLASSES = ("compile", "parallel")


class Functions:
    _database: Database

    @overload
    def function(self, function: Declared, /, *, name: str | None = None, **options: Any) -> Declared: ...

    @overload
    def function(self, /, *, name: str | None = None, **options: Any) -> Callable[[Declared], Declared]: ...

    def function(self, function: Any = None, /, *, name: str | None = None, **options: Any) -> Any:
        """Make a Python function callable from SQL, typed by its annotations. Returns it unchanged.

        The options are `compile`, `on_error`, `vectorized`, `side_effects`, `parallel` and `remote`, and
        with that `concurrency`, `retries`, `timeout` and `rate_limit`.
        """
        from pelton.udf.declarations import FunctionDeclaration
        from pelton.udf.signatures import signature_of

        checked = Options.of(options)
        if function is None:
            return partial(self.function, name=name, **options)
        signature = signature_of(function)
        self._database.declare(
            FunctionDeclaration(name or getattr(function, "__name__", None), function, signature, checked)
        )
        return function

    @overload
    def aggregate(self, state: Declared, /, *, name: str | None = None, **options: Any) -> Declared: ...

    @overload
    def aggregate(self, /, *, name: str | None = None, **options: Any) -> Callable[[Declared], Declared]: ...

    def aggregate(self, state: Any = None, /, *, name: str | None = None, **options: Any) -> Any:
        """Make an aggregate of a class with annotated fields, `update`, `merge` and `finalize`."""
        from pelton.udf.classes import AggregateDeclaration

        checked = Options.of(options, allowed=_OPTIONS_OF_CLASSES)
        if state is None:
            return partial(self.aggregate, name=name, **options)
        self._database.declare(AggregateDeclaration(name or getattr(state, "__name__", None), state, checked))
        return state

    @overload
    def window_function(self, state: Declared, /, *, name: str | None = None, **options: Any) -> Declared: ...

    @overload
    def window_function(
        self, /, *, name: str | None = None, **options: Any
    ) -> Callable[[Declared], Declared]: ...

    def window_function(self, state: Any = None, /, *, name: str | None = None, **options: Any) -> Any:
        """Make a window function of a class with annotated fields, whose `step` sees each row in order."""
        from pelton.udf.classes import WindowDeclaration

        checked = Options.of(options, allowed=_OPTIONS_OF_CLASSES)
        if state is None:
            return partial(self.window_function, name=name, **options)
        self._database.declare(WindowDeclaration(name or getattr(state, "__name__", None), state, checked))
        return state

    def create_function(
        self,
        name: str,
        function: Callable[..., Any],
        parameters: Sequence[object] | None = None,
        return_type: object = None,
        *,
        type: object = "native",
        null_handling: object = "default",
        exception_handling: object = "default",
        **options: Any,
    ) -> Self:
        """Declare a function as DuckDB does, with its conversions. It takes the options of `function` too."""
        from pelton.kernels.library.casting import cast_vector, cast_vector_in_utc
        from pelton.kernels.udf.translator.drivers import Casting
        from pelton.udf.declarations import FunctionDeclaration
        from pelton.udf.signatures import signature_of

        is_arrow = is_chosen("type", type, "native", "arrow")
        takes_nulls = is_chosen("null_handling", null_handling, "default", "special")
        returns_null = is_chosen("exception_handling", exception_handling, "default", "return_null")
        implied = {"vectorized": is_arrow, "on_error": "null" if returns_null else "raise"}
        checked = Options.of(implied | options)
        if parameters is not None and not isinstance(parameters, list | tuple):
            raise InvalidInputException(f"parameters must be a list of types, not {parameters!r}")
        inputs = None if parameters is None else list(map(self._type_called, parameters))
        signature = signature_of(function, inputs, self._type_called(return_type), as_duckdb=True)
        casting = Casting(
            cast_vector if checked.vectorized else cast_vector_in_utc,
            allows_none=takes_nulls or return_type is not None or signature.result.is_optional,
            nulls_misfits=checked.on_error == "null" and not returns_null,
        )
        signature = signature.cast_by(casting, takes_nulls=takes_nulls)
        self._database.declare(FunctionDeclaration(name, function, signature, checked, takes_chunks=is_arrow))
        return self

    def _type_called(self, given: object) -> object:
        """Look up a type's name, which may be one that CREATE TYPE has made."""
        return DuckDBPyType(given, self) if type(given) is str else given

    def remove_function(self, name: str) -> Self:
        self._database.remove_function(str(name))
        return self
