"""Collects a routine's instructions, and the texts and tables that they read."""

import itertools
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache
from typing import Any, get_args

from pelton.kernels.compiler import routine as r
from pelton.kernels.compiler.primitives import wrapping_add
from pelton.kernels.compiler.routine import Instruction, Operand
from pelton.kernels.udf.translator.simplifying import simplified
from pelton.kernels.udf.translator.survey import Survey

# Every body's first parameters: three addresses, and how deep it has recursed.
STOP, DATA, SCRATCH, DEPTH = "istop", "idata", "iscratch", "idepth"
_KINDS = {int: r.INTEGER, float: r.FLOAT, bool: r.BOOLEAN}


class Data:
    """A routine's data. Users' texts and tables lie here, and the kernel's source has only offsets."""

    def __init__(self) -> None:
        self.content = bytearray()
        self._made: dict[tuple[int, object], tuple[object, Any]] = {}
        self._offsets: dict[bytes, int] = {}

    def offset(self, content: bytes) -> int:
        if content not in self._offsets:
            self._offsets[content] = len(self.content)
            self.content += content + bytes(-len(content) % 8)
        return self._offsets[content]

    def once(self, make: Callable[["Data", Any], Any], owner: object) -> Any:
        """`make(self, owner)`, made once however often the function uses `owner`."""
        if (id(owner), make) not in self._made:
            self._made[id(owner), make] = owner, make(self, owner)
        return self._made[id(owner), make][1]


class Builder:
    """Writes one body. `site` names the operation that is being translated, the same in every pass."""

    def __init__(self, data: Data, survey: Survey) -> None:
        self.data, self.survey = data, survey
        self.site: Hashable = None
        self.blocks: list[list[Instruction]] = [[]]
        self.block = 0
        # Writes what follows an exception in the current block. It is set where one might be caught.
        self.catch: Callable[[type[Exception]], None] | None = None
        self._numbers = itertools.count()

    def register(self, kind: str) -> str:
        return f"{kind}{next(self._numbers)}"

    def new_block(self) -> int:
        self.blocks.append([])
        return len(self.blocks) - 1

    def add(
        self, action: str, subject: Any = None, targets: Iterable[str] = (), operands: Iterable[Operand] = ()
    ) -> None:
        self.blocks[self.block].append(Instruction(action, subject, tuple(targets), tuple(operands)))

    def results(self, action: str, subject: Any, kinds: str, operands: Iterable[Operand]) -> list[str]:
        targets = [self.register(kind) for kind in kinds]
        self.add(action, subject, targets, operands)
        return targets

    def apply(self, operator: Callable[..., Any], kind: str, *operands: Operand) -> str:
        """One of Python's operators as Numba has it, where that is exact."""
        return self.results("call", operator, kind, operands)[0]

    def call_all(self, helper: Callable[..., Any], *operands: Operand) -> list[str]:
        """Call a helper, with the scratch memory if its first parameter is named so.

        The call is dropped if no result is needed. So one that changes anything returns None, or is guarded.
        """
        if helper.__code__.co_varnames[:1] == ("scratch",):
            operands = (SCRATCH, *operands)
        return self.results("call", helper, _result_kinds(helper), operands)

    def call(self, helper: Callable[..., Any], *operands: Operand) -> str:
        return self.call_all(helper, *operands)[0]

    def checked_all(self, helper: Callable[..., Any], *operands: Operand) -> list[str]:
        """Call a helper whose last result says whether the others are as in Python, and guard on that."""
        *results, is_right = self.call_all(helper, *operands)
        self.guard(is_right)
        return results

    def checked(self, helper: Callable[..., Any], *operands: Operand) -> str:
        return self.checked_all(helper, *operands)[0]

    def c_math(self, name: str, *operands: Operand) -> str:
        return self.results("c_math", name, r.FLOAT, operands)[0]

    def guard(self, condition: Operand) -> None:
        self.add("guard", operands=[condition])

    def require(self, condition: Operand, error: type[Exception]) -> None:
        """Guard on a condition without which Python is sure to raise `error`, so that it can be caught."""
        if self.catch is None:
            self.guard(condition)
            return
        onward, failing = self.new_block(), self.new_block()
        self.add("branch", (onward, failing), operands=[condition])
        self.block = failing
        self.catch(error)
        self.block = onward

    def address(self, offset: Operand) -> str:
        return self.call(wrapping_add, DATA, offset)

    def body(self, parameters: Sequence[str], results: str) -> r.Body:
        return r.Body((STOP, DATA, SCRATCH, DEPTH, *parameters), results, simplified(self.blocks))


@cache
def _result_kinds(helper: Callable[..., Any]) -> str:
    returned = helper.__annotations__["return"]
    return "".join(_KINDS[type] for type in get_args(returned) or [returned] if type)
