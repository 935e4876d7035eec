"""Bodies that take whole vectors, for the work on nested values that spans many items or runs a closure."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, repeat
from typing import Any, NamedTuple, Protocol

from pelton.kernels.compiler.memory import read_offset
from pelton.kernels.declarations.scalar import SCALARS, Body, Declared, call, declare_body, key_of
from pelton.kernels.vectors.assembling import masked
from pelton.kernels.vectors.from_bytes import as_lists, as_structs
from pelton.kernels.vectors.nested import ListVector, StructVector
from pelton.kernels.vectors.spans import Spans
from pelton.kernels.vectors.vector import AnyVector, Batch, Selection, Vector, concatenated
from pelton.planner.logical.catalog import Signature, Wildcard
from pelton.planner.logical.expressions import Call, Closure, Expr, Literal
from pelton.planner.types import SqlType

Form = Callable[[AnyVector], Any]

_FORMS: dict[object, Form] = {
    AnyVector: lambda column: column,
    Vector: lambda column: column.flat(),
    ListVector: as_lists,
    StructVector: as_structs,
}
_FORMS_BY_BODY: dict[str, list[Form]] = {}


class RowError(Exception):
    """A vector body has failed on the row with this number. Its declaration has the message."""


class Evaluator(Protocol):
    """Evaluates expressions over batches, whose columns are numbered from 0."""

    def __call__(self, batch: Batch) -> list[AnyVector]: ...

    def fold(self, spans: Spans, skipped: int, batch: Batch) -> AnyVector | None:
        """Carry column 0, which has a row for each span, along the others' rows. None if a loop won't pay."""


class Invocation(NamedTuple):
    """A vector body's first argument. `closure` gives what evaluates the call's closure.

    If that `takes_turns`, its calls that have state are all made for one element before any for the next.
    """

    call: Call
    rows: int
    closure: Callable[[], Evaluator]
    takes_turns: bool

    def apply(self, rows: int, parameters: Sequence[AnyVector]) -> AnyVector:
        """Evaluate the closure for so many rows of its parameters."""
        evaluate, batch = self.closure(), Batch(rows, dict(enumerate(parameters)))
        if rows > 1 and self.takes_turns:
            return concatenated([evaluate(batch.slice(row, 1))[0].flat() for row in range(rows)])
        return evaluate(batch)[0]

    def constant(self, position: int) -> int:
        """The value of an argument that is a literal integer or boolean."""
        argument = self.call.arguments[position]
        assert isinstance(argument, Literal)
        assert isinstance(argument.value, int)
        return argument.value

    def checked(self, result: AnyVector, ok: int) -> AnyVector:
        """Fail on the first row whose byte in `ok` isn't set, or if the call is lenient, make each NULL."""
        failed = Selection.where(ok, 0, self.rows, wanted=False)
        if failed.rows and self.call.function.can_fail:
            raise RowError(read_offset(failed.data))
        return masked(result, ok) if failed.rows else result


def on_vectors(*, fails: str | None = None) -> Callable[[Declared], Declared]:
    """Declare a body that takes an Invocation and vectors. It runs as a step of its own.

    Each vector arrives in the form that its parameter is annotated with. `fails` is as for a native body.
    """

    def declare(code: Declared) -> Declared:
        _, *parameters, _ = code.__annotations__.values()
        _FORMS_BY_BODY[key_of(code)] = [_FORMS[parameter] for parameter in parameters]
        declare_body(Body(code, False, fails, partial=True))
        return code

    return declare


def unlisted(name: str, build: Callable[..., Expr]) -> None:
    """Offer the planner a function that the reference doesn't list, since it is syntax or internal."""
    SCALARS.offer(name, [Signature(name, (Wildcard.ANY,), build, variadic=True)])


def takes_vectors(call: Call) -> bool:
    return call.function.key in _FORMS_BY_BODY


def forms_of(call: Call) -> Iterator[Form]:
    """What brings each argument of a vector body into the form that it takes."""
    forms = _FORMS_BY_BODY[call.function.key]
    return chain(forms, repeat(forms[-1]))


def vector_call(
    code: Callable[..., Any],
    arguments: Sequence[Expr],
    type: SqlType,
    closure: Closure | None = None,
    *,
    strict: bool = False,
    lenient: bool = False,
) -> Call:
    """A call of a vector body, which handles NULLs itself. If `strict`, any NULL argument gives NULL."""
    made = call(code, arguments, type, lenient=lenient)
    function = replace(made.function, strict=strict, closure=closure)
    if closure:
        can_fail = function.can_fail or closure.body.can_fail
        function = replace(function, can_fail=can_fail, volatile=closure.body.is_volatile)
    return replace(made, function=function)
