"""A translated function as plain data, which a worker can use without the translator."""

from typing import NamedTuple

from pelton.kernels.compiler import routine as r
from pelton.kernels.udf.translator.builder import SCRATCH
from pelton.planner.logical.values import printable

_NANOSECONDS = {"call": 0.4, "c_math": 10.0}
_BUILDING_NANOSECONDS = 15.0


class Translation(NamedTuple):
    """A translation: `source` spells the Routine, given the `imports`. `data` has its tables and texts.

    After the routine's own parameters come each input's registers, and if it is optional its validity.
    `nanoseconds` is a guess at one call, which `has_loop` makes worthless. `missed` names a step that
    only Python can take, if there is one.
    """

    imports: tuple[str, ...]
    source: str
    data: bytes
    nanoseconds: float
    has_loop: bool
    uses_scratch: bool
    has_handlers: bool
    missed: str

    @property
    def needs_application(self) -> bool:
        """Whether it should have a kernel to itself, which keeps its texts and reruns its rows together."""
        return self.uses_scratch or self.has_handlers or bool(self.missed)

    @staticmethod
    def of(routine: r.Routine, data: bytes, *, missed: str, has_handlers: bool) -> "Translation":
        imports = {f"from {r.__name__} import Body, Routine"}
        lines = ["Routine("]
        for parameters, results, blocks in routine.bodies:
            lines.append(f"    Body({parameters}, {results!r}, [")
            for number, block in enumerate(blocks):
                lines += [
                    f"        [  # {number}",
                    *(f"            {_spelled(i, imports)}," for i in block),
                    "        ],",
                ]
            lines.append("    ]),")
        instructions = [each for body in routine.bodies for block in body.blocks for each in block]
        building = sum(each.action == "call" and SCRATCH in each.operands for each in instructions)
        return Translation(
            tuple(sorted(imports)),
            "\n".join([*lines, ")"]),
            data,
            nanoseconds=sum(_NANOSECONDS.get(each.action, 0) for each in instructions)
            + _BUILDING_NANOSECONDS * building,
            has_loop=any(each.action == "poll" for each in instructions),
            uses_scratch=building > 0,
            has_handlers=has_handlers,
            missed=printable(missed),
        )


def _spelled(instruction: r.Instruction, imports: set[str]) -> str:
    action, subject, targets, operands = instruction
    name = repr(subject)
    if action == "call":
        name = f"{'_'.join(subject.__module__.split('.')[-2:])}_{subject.__name__}".lstrip("_")
        imports.add(f"from {subject.__module__} import {subject.__name__} as {name}")
    values = [f"float.fromhex({o.hex()!r})" if isinstance(o, float) else repr(o) for o in operands]
    return f"({action!r}, {name}, {list(targets)}, [{', '.join(values)}])"
