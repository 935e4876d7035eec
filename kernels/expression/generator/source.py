"""The emitter: owns a kernel's parameters, imports, indentation, fresh names and constants."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pelton.kernels.compiler import memory
from pelton.kernels.compiler.declare import Kernel
from pelton.kernels.vectors.buffers import HeapBuffer
from pelton.kernels.vectors.raw import encode
from pelton.planner.types import Raw, SqlType

_SLOT_BYTES = 16


class Source:
    """A kernel of the form: a prologue, a loop over `row`, and an epilogue.

    Constants never enter the text. They lie in a buffer whose address is a parameter, so that users' values
    are never executed, and queries that differ only in a literal share their code.
    """

    def __init__(self) -> None:
        self._imports: dict[tuple[str, str], str] = {}
        self._declarations: list[str] = []
        self._parameters = ["rows: int", "constants: int"]
        self._prologue: list[str] = []
        self._loop: list[str] = []
        self._epilogue: list[str] = []
        self._around_runs: tuple[Sequence[str], Sequence[str]] | None = None
        self._depth = 0
        self.row_range = "rows"
        self._numbers = itertools.count()
        self._slots: list[bytes] = []
        self._owners: list[object] = []

    def name(self, prefix: str) -> str:
        return f"{prefix}{next(self._numbers)}"

    def use(self, value: Any) -> str:
        """The name under which a module-level function or class is imported."""
        key = value.__module__, value.__name__
        if key not in self._imports:
            taken = value.__name__ in self._imports.values() or value.__name__ in _RESERVED
            self._imports[key] = self.name(f"{value.__name__}_") if taken else value.__name__
        return self._imports[key]

    def pointer(self, type: SqlType) -> str:
        return self.use(memory.POINTERS[type.storage])

    def parameter(self, name: str, annotation: str) -> str:
        self._parameters.append(f"{name}: {annotation}")
        return name

    def declare(self, *lines: str) -> None:
        """Add lines at the top level, before the kernel."""
        self._declarations += lines

    def before_loop(self, line: str) -> None:
        self._prologue.append(f"    {line}")

    def after_loop(self, line: str) -> None:
        self._epilogue.append(f"    {line}")

    def in_runs(self, before: Sequence[str], after: Sequence[str]) -> None:
        """Repeat the loop for each `run` of `rows`, between these lines. `row_range` gives a run's rows."""
        self._around_runs = before, after

    def constant(self, value: Raw, type: SqlType) -> str:
        name = self.name("constant")
        self.before_loop(f"{name} = {self.pointer(type)}(constants + {_SLOT_BYTES * len(self._slots)})[0]")
        self._slots.append(encode(value, type, self._owners).ljust(_SLOT_BYTES, b"\0"))
        return name

    def hold(self, owner: object) -> None:
        """Keep `owner` alive for as long as the constants, which point into it."""
        self._owners.append(owner)

    def line(self, text: str) -> None:
        self._loop.append("    " * (2 + self._depth) + text)

    def assign(self, prefix: str, expression: str) -> str:
        name = self.name(prefix)
        self.line(f"{name} = {expression}")
        return name

    @contextmanager
    def block(self, header: str | None) -> Iterator[None]:
        """Indent under `header`, if there is one."""
        if header:
            self.line(f"{header}:")
        self._depth += bool(header)
        yield
        self._depth -= bool(header)

    def kernel(self) -> Kernel:
        imports = [
            f"from {module} import {name}" + ("" if alias == name else f" as {alias}")
            for (module, name), alias in self._imports.items()
        ]
        head = f"def kernel({', '.join(self._parameters)}) -> int:"
        loop = [f"    for row in range({self.row_range}):", *self._loop]
        if self._around_runs:
            before, after = ([f"    {line}" for line in lines] for lines in self._around_runs)
            loop = ["    for run in range(rows):", *[f"    {line}" for line in (*before, *loop, *after)]]
        body = [*self._prologue, *loop, *self._epilogue, "    return 0", ""]
        lines = [*imports, "", *self._declarations, head, *body]
        return Kernel("\n".join(lines), len(self._parameters))

    def constants(self) -> HeapBuffer:
        """A buffer that holds everything that it points to."""
        content = b"".join(self._slots)
        buffer = HeapBuffer.of(len(content), content)
        buffer.memory = buffer.memory, self._owners
        return buffer


_RESERVED = frozenset(
    {"kernel", "rows", "row", "run", "constants", "report", "heap", "range", "min", "int", "float"}
)
