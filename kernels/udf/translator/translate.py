"""A whole function: its entry, its returns, and the bodies of the functions that recurse."""

import sys
from collections.abc import Sequence
from typing import Any

from pelton.kernels.compiler import routine as r
from pelton.kernels.compiler.primitives import wrapping_add
from pelton.kernels.udf.translator import boundary, drivers
from pelton.kernels.udf.translator.builder import DATA, DEPTH, SCRATCH, STOP, Builder, Data
from pelton.kernels.udf.translator.bytecode import NEWEST_KNOWN_PYTHON
from pelton.kernels.udf.translator.drivers import Slot
from pelton.kernels.udf.translator.interpreter import Interpreter
from pelton.kernels.udf.translator.semantics import rules
from pelton.kernels.udf.translator.semantics.numbers import is_within
from pelton.kernels.udf.translator.translation import Translation
from pelton.kernels.udf.translator.values import (
    Abstract,
    Instance,
    Items,
    Known,
    RefusedError,
    UnsupportedError,
    Value,
    gathered,
    items_of,
)

_MOST_OPTIONAL = 6
# Deeper than this, Python says whether the stack has room.
_MOST_DEPTH = 400
_RECURSIVE_RESULTS = {int: r.INTEGER, float: r.FLOAT, bool: r.BOOLEAN, str: 3 * r.INTEGER}


def translate(driver: Any, subject: object, inputs: Sequence[Slot], outputs: Sequence[Slot]) -> Translation:
    """Translate `driver(subject, inputs)`, which returns a tuple of the outputs. Raises RefusedError."""
    if sys.version_info[:2] > NEWEST_KNOWN_PYTHON:
        raise RefusedError("this version of Python is newer than Pelton")
    if sum(slot.is_optional for slot in inputs) > _MOST_OPTIONAL:
        raise RefusedError(f"it has more than {_MOST_OPTIONAL} optional parameters")
    translator = _Translator()
    try:
        translator.entry(driver, subject, inputs, outputs)
    except UnsupportedError as error:
        raise RefusedError(str(error)) from None
    except RefusedError:
        raise
    except Exception as error:  # Looking at a user's objects can fail in any way, and Python may yet run it.
        raise RefusedError(f"reading it raised {error!r}") from error
    return Translation.of(r.Routine(*translator.bodies), bytes(translator.data.content), is_partial=False)


class _Translator:
    def __init__(self) -> None:
        self.data = Data()
        self.bodies: list[Any] = [None]
        self._recursive: dict[tuple[object, ...], tuple[int, type]] = {}

    def entry(self, driver: Any, subject: object, inputs: Sequence[Slot], outputs: Sequence[Slot]) -> None:
        builder = Builder(self.data)
        results = "".join(boundary.kinds_of(slot.type) + r.BOOLEAN * slot.is_optional for slot in outputs)
        held = [[builder.register(kind) for kind in boundary.kinds_of(slot.type)] for slot in inputs]
        flags = [[builder.register(r.BOOLEAN)] * slot.is_optional for slot in inputs]

        def finish(returned: Abstract) -> None:
            pairs = zip(outputs, items_of(returned) or [], strict=True)
            operands = [each for slot, value in pairs for each in boundary.outgoing(builder, slot, value)]
            builder.add("return", r.RETURNED, operands=operands)

        interpreter = Interpreter(builder, finish, self._recurse)

        def enter(values: list[Abstract]) -> None:
            if (at := len(values)) == len(inputs):
                interpreter.run(driver, [Known(subject), Items(tuple, values)])
                return
            if flags[at]:
                present, absent = builder.new_block(), builder.new_block()
                builder.add("branch", (present, absent), operands=flags[at])
                builder.block = absent
                enter([*values, Known(None)])
                builder.block = present
            enter([*values, boundary.incoming(builder, inputs[at].type, held[at])])

        enter([])
        interpreter.check()
        parameters = [
            register for pair in zip(held, flags, strict=True) for each in pair for register in each
        ]
        self.bodies[0] = builder.body(parameters, results)

    def _recurse(self, builder: Builder, function: Any, arguments: Sequence[Abstract]) -> Abstract:
        values = [rules.lifted(builder, argument) for argument in arguments]
        key = function, *(value.type for value in values)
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
            except RefusedError:
                self._recursive = dict(known)
                del self.bodies[count:]
        raise RefusedError(
            f"{function.__name__} calls itself, and gives several types or has a step that doesn't compile"
        )

    def _recursive_body(self, function: Any, samples: Sequence[Value], kind: type) -> r.Body:
        builder = Builder(self.data)
        values = [Value(s.type, *(builder.register(r.kind_of(o)) for o in s.operands)) for s in samples]

        def finish(returned: Abstract) -> None:
            if returned.type is not kind:
                raise RefusedError
            builder.add("return", r.RETURNED, operands=rules.lifted(builder, returned).operands)

        builder.guard(builder.call(is_within, DEPTH, 0, _MOST_DEPTH))
        builder.add("poll", operands=[STOP])
        interpreter = Interpreter(builder, finish, self._recurse)
        interpreter.run(function, values)
        interpreter.check()
        return builder.body([str(o) for value in values for o in value.operands], _RECURSIVE_RESULTS[kind])


@rules.rule(drivers.state_of, drivers.StateClass, tuple, pure=False)
def _state(builder: Builder, states: Known, values: Abstract) -> rules.Outcome:
    kind, names, _ = states.value
    return Instance(kind, dict(zip(names, items_of(values) or [], strict=False)))


@rules.rule(drivers.fields_of, drivers.StateClass, rules.ANY, pure=False)
def _fields(builder: Builder, states: Known, state: Instance) -> rules.Outcome:
    return gathered(tuple, [state.fields[name] for name in states.value.names])
