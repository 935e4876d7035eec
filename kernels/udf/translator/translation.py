"""A translated function as plain data, which a worker can use without the translator."""

from typing import NamedTuple

from pelton.kernels.compiler import routine as r

_NANOSECONDS = {"call": 0.4, "c_math": 10.0}


class Translation(NamedTuple):
    """A translation: `source` spells the Routine, given the `imports`. `data` has its tables and texts.

    After the routine's own parameters come each input's registers, and if it is optional its validity.
    `nanoseconds` is a guess at one call, which `has_loop` makes worthless.
    """

    imports: tuple[str, ...]
    source: str
    data: bytes
    nanoseconds: float
    has_loop: bool

    @staticmethod
    def of(routine: r.Routine, data: bytes) -> "Translation":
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
        actions = [each.action for body in routine.bodies for block in body.blocks for each in block]
        nanoseconds = sum(_NANOSECONDS.get(action, 0) for action in actions)
        return Translation(
            tuple(sorted(imports)), "\n".join([*lines, ")"]), data, nanoseconds, "poll" in actions
        )


def _spelled(instruction: r.Instruction, imports: set[str]) -> str:
    action, subject, targets, operands = instruction
    name = repr(subject)
    if action == "call":
        name = f"{subject.__module__.rpartition('.')[2]}_{subject.__name__}".lstrip("_")
        imports.add(f"from {subject.__module__} import {subject.__name__} as {name}")
    values = [f"float.fromhex({o.hex()!r})" if isinstance(o, float) else repr(o) for o in operands]
    return f"({action!r}, {name}, {list(targets)}, [{', '.join(values)}])"
