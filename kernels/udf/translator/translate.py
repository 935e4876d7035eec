"""A whole function: its entry, its returns, and the bodies of the functions that recurse."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, cast

from pelton.kernels.compiler import routine as r
from pelton.kernels.compiler.primitives import wrapping_add
from pelton.kernels.udf.translator.builder import DATA, DEPTH, SCRATCH, STOP, Builder, Data
from pelton.kernels.udf.translator.bytecode import NEWEST_KNOWN_PYTHON
from pelton.kernels.udf.translator.drivers import Slot
from pelton.kernels.udf.translator.interpreter import Interpreter
from pelton.kernels.udf.translator.semantics import boundary, results, rules, views
from pelton.kernels.udf.translator.semantics.numbers import is_within
from pelton.kernels.udf.translator.survey import Survey
from pelton.kernels.udf.translator.translation import Translation
from pelton.kernels.udf.translator.values import (
    Abstract,
    Items,
    Known,
    RefusedError,
    UnsupportedError,
    Value,
    items_of,
)

_MOST_OPTIONAL, _MOST_PASSES = 6, 24
# Deeper than this, Python says whether the stack has room.
_MOST_DEPTH = 400
_RECURSIVE_RESULTS = {int: r.INTEGER, float: r.FLOAT, bool: r.BOOLEAN, str: 3 * r.INTEGER}


def translate(driver: Any, subject: object, inputs: Sequence[Slot], outputs: Sequence[Slot]) -> Translation:
    """Translate `driver(subject, inputs)`, which returns a tuple of the outputs. Raises RefusedError."""
    if sys.version_info[:2] > NEWEST_KNOWN_PYTHON:
        raise RefusedError("this version of Python is newer than Pelton")
    if sum(slot.is_optional for slot in inputs) > _MOST_OPTIONAL:
        raise RefusedError(f"it has more than {_MOST_OPTIONAL} optional parameters")
    try:
        translator = _settled(Survey(keeps_constants=False), driver, subject, inputs, outputs)
        if translator.survey.needs_constants:
            with suppress(RefusedError):
                translator = _settled(Survey(keeps_constants=True), driver, subject, inputs, outputs)
    except UnsupportedError as error:
        raise RefusedError(str(error)) from None
    except RefusedError:
        raise
    except Exception as error:  # Looking at a user's objects can fail in any way, and Python may yet run it.
        raise RefusedError(f"reading it raised {error!r}") from error
    if translator.missed and not translator.returns_values:
        raise RefusedError(translator.missed)
    routine, data = r.Routine(*translator.bodies), bytes(translator.data.content)
    return Translation.of(routine, data, missed=translator.missed, has_handlers=translator.has_handlers)


def _settled(survey: Survey, *call: Any) -> "_Translator":
    for _ in range(_MOST_PASSES):
        survey.start_pass()
        translator = _Translator(survey)
        try:
            translator.entry(*call)
        except RefusedError:
            if survey.is_settled:
                raise
        if survey.is_settled:
            return translator
    raise RefusedError("its containers hold too many types")


def _call_with_containers(driver: Any, subject: Any, inputs: Any, are_thawed: Any, outputs: Any) -> Any:
    return _each(_result, driver(subject, _each(_argument, inputs, are_thawed)), outputs)


def _each(function: Any, values: tuple[Any, ...], details: tuple[Any, ...]) -> tuple[Any, ...]:
    return (*_each(function, values[:-1], details[:-1]), function(values[-1], details[-1])) if details else ()


def _argument(value: Any, is_thawed: bool) -> Any:
    return views.owned(value) if is_thawed else value


def _result(value: Any, nested: Slot | None) -> Any:
    return value if nested is None else results.encoded(value, nested)


class _Translator:
    """One pass. It `returns_values` if it does more than give up, or give None where that is optional."""

    def __init__(self, survey: Survey) -> None:
        self.data, self.survey = Data(), survey
        self.bodies: list[Any] = [None]
        self.missed, self.returns_values, self.has_handlers = "", False, False
        self._recursive: dict[tuple[object, ...], tuple[int, type]] = {}

    def entry(self, driver: Any, subject: object, inputs: Sequence[Slot], outputs: Sequence[Slot]) -> None:
        builder = Builder(self.data, self.survey)
        kinds = "".join(boundary.kinds_of(slot.type) + r.BOOLEAN * slot.is_optional for slot in outputs)
        held = [[builder.register(kind) for kind in boundary.kinds_of(slot.type)] for slot in inputs]
        flags = [[builder.register(r.BOOLEAN)] * slot.is_optional for slot in inputs]
        sites = [("parameter", at) for at in range(len(inputs))]

        def finish(returned: Abstract) -> None:
            values = items_of(returned) or []
            pairs = zip(outputs, values, strict=True)
            operands = [each for slot, value in pairs for each in boundary.outgoing(builder, slot, value)]
            builder.add("return", r.RETURNED, operands=operands)
            self.returns_values |= any(value.type is not type(None) for value in values)

        interpreter = Interpreter(builder, finish, self._recurse)

        def run(values: Abstract) -> None:
            if not any(slot.type.is_nested for slot in (*inputs, *outputs)):
                interpreter.run(driver, [Known(subject), values])
                return
            are_thawed = tuple(site in self.survey.thawed for site in sites)
            nested = tuple(slot if slot.type.is_nested else None for slot in outputs)
            arguments = Known(driver), Known(subject), values, Known(are_thawed), Known(nested)
            interpreter.run(cast(Any, _call_with_containers), arguments)

        def enter(values: list[Abstract]) -> None:
            if (at := len(values)) == len(inputs):
                run(Items(tuple, values))
                return
            if flags[at]:
                present, absent = builder.new_block(), builder.new_block()
                builder.add("branch", (present, absent), operands=flags[at])
                builder.block = absent
                enter([*values, Known(None)])
                builder.block = present
            if (type := inputs[at].type).is_nested:
                enter([*values, views.value_in(builder, views.View(type, sites[at]), *held[at])])
            else:
                enter([*values, boundary.incoming(builder, type, held[at])])

        enter([])
        self.missed, self.has_handlers = interpreter.missed, interpreter.has_handlers
        parameters = [
            register for pair in zip(held, flags, strict=True) for each in pair for register in each
        ]
        if self.survey.is_settled:
            self.bodies[0] = builder.body(parameters, kinds)

    def _recurse(self, builder: Builder, function: Any, arguments: Sequence[Abstract]) -> Abstract:
        for argument in arguments:
            if not isinstance(argument, Value):
                rules.thaw(builder, argument)
        values = [rules.lifted(builder, argument) for argument in arguments]
        key = function, *(value.kind for value in values)
        if key not in self._recursive:
            self._add_recursive(key, function, values)
        number, kind = self._recursive[key]
        operands = [
            STOP,
            DATA,
            SCRATCH,
            builder.call(wrapping_add, DEPTH, 1),
            *(o for value in values for o in value.operands),
        ]
        return Value(kind, *builder.results("recurse", number, _RECURSIVE_RESULTS[kind], operands))

    def _add_recursive(self, key: tuple[object, ...], function: Any, samples: Sequence[Value]) -> None:
        """Assume a type for the result, and keep it if every return then has it."""
        known, count = dict(self._recursive), len(self.bodies)
        for kind in _RECURSIVE_RESULTS:
            self._recursive[key] = count, kind
            self.bodies.append(None)
            try:
                self.bodies[count] = self._recursive_body(function, samples, kind)
                return
            except (RefusedError, UnsupportedError):
                self._recursive = dict(known)
                del self.bodies[count:]
        raise UnsupportedError(
            f"{function.__name__}, which calls itself, and gives several types or doesn't wholly compile"
        )

    def _recursive_body(self, function: Any, samples: Sequence[Value], kind: type) -> r.Body:
        builder = Builder(self.data, self.survey)
        values = [s.holding(*(builder.register(r.kind_of(o)) for o in s.operands)) for s in samples]

        def finish(returned: Abstract) -> None:
            if returned.type is not kind:
                raise RefusedError
            builder.add("return", r.RETURNED, operands=rules.lifted(builder, returned).operands)

        builder.guard(builder.call(is_within, DEPTH, 0, _MOST_DEPTH))
        builder.add("poll", operands=[STOP])
        interpreter = Interpreter(builder, finish, self._recurse)
        interpreter.run(function, values)
        if interpreter.missed:
            raise RefusedError
        return builder.body([str(o) for value in values for o in value.operands], _RECURSIVE_RESULTS[kind])
