"""A function's variables, whose types are those of their latest assignments.

Where paths meet, a variable takes the type that holds what each of them left in it, as in Numba. It has a
stack slot for each type that it ever has, and LLVM turns those into registers.
"""

from typing import Any, NamedTuple

from numba.core import cgutils, errors

from pelton.kernels.compiler.frontend.operations import Operations, Value

# A variable whose types have nothing in common has None, and can't be read.
Types = dict[str, Any]


class Path(NamedTuple):
    """A basic block that has no terminator yet, with the types of the variables at its end."""

    block: Any
    types: Types


class Variables:
    def __init__(self, context: Any, builder: Any, operations: Operations) -> None:
        self._context, self._builder, self._operations = context, builder, operations
        self._slots: dict[tuple[str, Any], Any] = {}
        self.types: Types = {}

    def read(self, name: str) -> Value:
        if (type := self.types.get(name)) is None:
            raise errors.TypingError(f"{name} has no value here, or has values of different kinds")
        return Value(type, self._builder.load(self._slot(name, type)))

    def write(self, name: str, value: Value) -> None:
        self.types[name] = value.type
        self._builder.store(value.code, self._slot(name, value.type))

    def here(self) -> Path:
        return Path(self._builder.block, dict(self.types))

    def resume(self, path: Path) -> None:
        self._builder.position_at_end(path.block)
        self.types = dict(path.types)

    def fork(self, condition: Any) -> tuple[Path, Path]:
        """Branch on `condition`, and return the paths on which it is true and false."""
        blocks = self._builder.append_basic_block(), self._builder.append_basic_block()
        self._builder.cbranch(condition, *blocks)
        return Path(blocks[0], dict(self.types)), Path(blocks[1], dict(self.types))

    def common_types(self, paths: list[Path]) -> Types:
        common = dict(paths[0].types)
        for path in paths[1:]:
            for name, type in path.types.items():
                if common.setdefault(name, type) is not type:
                    is_lost = type is None or common[name] is None
                    common[name] = None if is_lost else self._operations.common_type([common[name], type])
        return common

    def lead(self, path: Path, meeting: Path) -> None:
        self.resume(path)
        for name, type in path.types.items():
            if (wanted := meeting.types.get(name)) is not type and wanted is not None:
                self.write(name, Value(wanted, self._operations.cast(self.read(name), wanted)))
        self._builder.branch(meeting.block)

    def join(self, paths: list[Path]) -> bool:
        """Go on writing where the paths meet. Returns False if there are none."""
        if len(paths) > 1:
            meeting = Path(self._builder.append_basic_block(), self.common_types(paths))
            for path in paths:
                self.lead(path, meeting)
            paths = [meeting]
        if paths:
            self.resume(paths[0])
        return bool(paths)

    def _slot(self, name: str, type: Any) -> Any:
        if (name, type) not in self._slots:
            self._slots[name, type] = cgutils.alloca_once(self._builder, self._context.get_value_type(type))
        return self._slots[name, type]
