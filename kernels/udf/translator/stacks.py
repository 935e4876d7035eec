"""The calls that are in progress: entering and leaving them, and blaming one in the user's own words."""

from collections.abc import Sequence
from functools import lru_cache

from pelton.kernels.udf.origins import is_installed
from pelton.kernels.udf.translator.semantics.rules import is_stand_in
from pelton.kernels.udf.translator.values import Callers, Frame, Instance, Known, UnsupportedError


def frames(frame: Frame | None) -> list[Frame]:
    """A frame, its caller, and so on."""
    found = []
    while frame:
        found.append(frame)
        frame = frame.caller
    return found


def enter(frame: Frame, caller: Frame) -> None:
    outer, place = caller.callers, (caller.callers.place, caller.program, caller.position)
    library_call = outer.library_call or (place if _is_library(_module(frame)) else None)
    frame.caller = caller
    frame.callers = Callers(place, outer.catches or caller.program.catches(caller.position), library_call)


def leave(frame: Frame) -> Frame | None:
    caller, frame.caller, frame.callers = frame.caller, None, Callers()
    return caller


def note_branch(frame: Frame) -> None:
    for each in frames(frame):
        each.has_branched = True


def _module(frame: Frame) -> str:
    return str(frame.namespace.value.get("__name__", ""))


@lru_cache(1024)
def _is_library(module: str) -> bool:
    return not module.startswith("pelton.") and is_installed(module)


def reason(error: UnsupportedError, frames: Sequence[Frame]) -> str:
    """Word a refusal by the user's own line, and within a library, by the call that they wrote."""
    what, callee = str(error), ""
    for frame in frames:
        module, code = _module(frame), frame.program.code
        if _is_library(module):
            callee = f"calling {module}.{code.co_qualname}"
        elif not module.startswith("pelton."):
            line = frame.program.operations[frame.position - 1].line
            name = code.co_name if code.co_name == "<lambda>" else code.co_qualname.split(".<locals>.<")[0]
            return f"{callee or what}, in line {line} of {name.rpartition('.')[2]}"
    return callee or what


def finish(generator: Frame) -> None:
    generator.is_finished, generator.variables, generator.stack, generator.position = True, {}, [], 0


def unwound(frame: Frame | None, error: type[Exception]) -> Frame | None:
    """The frame that handles an exception, at its handler."""
    while frame:
        if frame.program.is_generator and issubclass(error, StopIteration):
            return None  # Leaving a generator would change its class.
        if handler := frame.program.operations[frame.position - 1].handler:
            frame.stack[handler.depth :] = *[Known(None)] * handler.padding, Instance(error, {})
            frame.position = handler.target
            return frame
        finish(frame)
        frame.is_lost = is_stand_in(frame.namespace.value)
        frame = leave(frame)
    return None
