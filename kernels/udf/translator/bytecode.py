"""CPython's bytecode as a few operations that are the same in every version."""

import dis
import inspect
import opcode
import operator
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from types import CodeType
from typing import Any, NamedTuple, cast

NEWEST_KNOWN_PYTHON = (3, 14)

_OPERATORS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "@": operator.matmul,
    "[]": operator.getitem,
}
COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    ">=": operator.ge,
}
# Each operator that may change its left operand, and what it does to one that can't change.
IN_PLACE: dict[Any, Any] = {
    getattr(operator, f"i{function.__name__.rstrip('_')}"): function
    for function in _OPERATORS.values()
    if function is not operator.getitem
}
_OPERATORS |= {
    f"{symbol}=": own for symbol, plain in _OPERATORS.items() for own in IN_PLACE if IN_PLACE[own] is plain
}
SYMBOLS: dict[object, str] = {
    **{function: symbol for symbol, function in (_OPERATORS | COMPARISONS).items()},
    operator.neg: "-",
    operator.pos: "+",
    operator.invert: "~",
    operator.not_: "not ",
    operator.is_: "is",
}
_NOT, _POP, _NULL, _NONE = ("apply", (operator.not_, 1)), ("pop", None), ("null", None), ("constant", None)
_ASSIGN_ITEM = [("swap", 2), ("swap", 3), ("apply", (operator.setitem, 3)), _POP]
_FIXED: dict[str, list[tuple[str, Any]]] = {
    **{name: [] for name in ("NOP", "RESUME", "EXTENDED_ARG", "PRECALL", "COPY_FREE_VARS", "NOT_TAKEN")},
    "INTRINSIC_STOPITERATION_ERROR": [],  # A StopIteration in a generator gives up before it gets here.
    "POP_TOP": [_POP],
    "POP_ITER": [_POP],
    "PUSH_NULL": [_NULL],
    "RETURN_VALUE": [("return", None)],
    "RETURN_GENERATOR": [_NONE],
    "YIELD_VALUE": [("yield", None), _NONE],
    "PUSH_EXC_INFO": [_NONE, ("swap", 2)],
    "POP_EXCEPT": [_POP],
    "CHECK_EXC_MATCH": [("copy", 2), ("swap", 2), ("apply", (isinstance, 2))],
    "LOAD_ASSERTION_ERROR": [("constant", AssertionError)],
    "RERAISE": [("raise", None)],
    "GET_ITER": [("apply", (iter, 1))],
    "TO_BOOL": [("apply", (bool, 1))],
    "UNARY_NOT": [_NOT],
    "UNARY_NEGATIVE": [("apply", (operator.neg, 1))],
    "UNARY_POSITIVE": [("apply", (operator.pos, 1))],
    "INTRINSIC_UNARY_POSITIVE": [("apply", (operator.pos, 1))],
    "UNARY_INVERT": [("apply", (operator.invert, 1))],
    "BINARY_SUBSCR": [("apply", (operator.getitem, 2))],
    "BINARY_SLICE": [("build", (slice, 2)), ("apply", (operator.getitem, 2))],
    "FORMAT_SIMPLE": [("apply", (format, 1))],
    "FORMAT_WITH_SPEC": [("apply", (format, 2))],
    "STORE_SUBSCR": _ASSIGN_ITEM,
    "STORE_SLICE": [("build", (slice, 2)), *_ASSIGN_ITEM],
    "DELETE_SUBSCR": [("apply", (operator.delitem, 2)), _POP],
    "LIST_TO_TUPLE": [("apply", (tuple, 1))],
    "INTRINSIC_LIST_TO_TUPLE": [("apply", (tuple, 1))],
}
_NAMED = {
    "LOAD_CONST": "constant",
    "LOAD_SMALL_INT": "constant",
    "LOAD_FAST": "load",
    "LOAD_FAST_CHECK": "load",
    "LOAD_FAST_BORROW": "load",
    "LOAD_CLOSURE": "load",
    "LOAD_FAST_AND_CLEAR": "set_aside",
    "STORE_FAST": "store",
    "DELETE_FAST": "delete",
    "MAKE_CELL": "make_cell",
    "LOAD_DEREF": "load_cell",
    "STORE_DEREF": "store_cell",
    "STORE_ATTR": "store_attribute",
    "IMPORT_NAME": "import_module",
    "COPY": "copy",
    "SWAP": "swap",
    "UNPACK_SEQUENCE": "unpack",
    "SET_FUNCTION_ATTRIBUTE": "equip",
    "JUMP_FORWARD": "jump",
    "JUMP_BACKWARD": "jump",
    "JUMP_BACKWARD_NO_INTERRUPT": "jump",
}
_PAIRS = {
    "LOAD_FAST_LOAD_FAST": ("load", "load"),
    "LOAD_FAST_BORROW_LOAD_FAST_BORROW": ("load", "load"),
    "STORE_FAST_LOAD_FAST": ("store", "load"),
    "STORE_FAST_STORE_FAST": ("store", "store"),
}
# What each instruction calls on a container that is being built, and with how many arguments.
_FILLING = {
    "LIST_APPEND": ("append", 1),
    "LIST_EXTEND": ("extend", 1),
    "SET_ADD": ("add", 1),
    "MAP_ADD": ("__setitem__", 2),
    **dict.fromkeys(("SET_UPDATE", "DICT_UPDATE"), ("update", 1)),
}
_CONVERSIONS = {1: str, 2: repr, 3: ascii}
_BUILT = {"BUILD_TUPLE": tuple, "BUILD_LIST": list, "BUILD_SET": set, "BUILD_SLICE": slice}
_DESCRIPTIONS = {
    "STORE_GLOBAL": "assigning to a global",
    **dict.fromkeys(("DELETE_ATTR", "DELETE_GLOBAL", "DELETE_DEREF"), "a del statement"),
    **dict.fromkeys(("MATCH_CLASS", "MATCH_MAPPING", "MATCH_SEQUENCE"), "a case that matches a structure"),
    "LOAD_BUILD_CLASS": "defining a class",
    "GET_YIELD_FROM_ITER": "yield from",
    **dict.fromkeys(("BEFORE_WITH", "LOAD_SPECIAL"), "a with statement"),
}
JUMPS = ("jump", "jump_if_true", "jump_if_false", "iterate", "delegate")
_ENDS = ("jump", "return", "raise")
_READS = ("load", "set_aside", "delete", "make_cell", "load_cell", "store_cell")
# An exhausted FOR_ITER pops its iterator, and skips this many instructions at its target.
_SKIPPED_AFTER_LOOP = {(3, 11): 0, (3, 12): 1}.get(sys.version_info[:2], 2)


class Handler(NamedTuple):
    """Where an exception goes. The stack is cut to `depth`, and gets `padding` before the exception."""

    target: int
    depth: int
    padding: int


class Operation(NamedTuple):
    """One operation, the same in every Python. A jump's `argument` is the position of its target."""

    name: str
    argument: Any
    line: int
    handler: Handler | None


class Program:
    """A code object's operations.

    `merges` are the positions that several paths reach, and `loops` those where one starts again.
    One that is not `fruitful` can only end in a raise.
    """

    def __init__(self, code: CodeType) -> None:
        self.code, self.operations = code, laid_out(code, operations_for)
        self.is_generator = bool(code.co_flags & inspect.CO_GENERATOR)
        names = [operation.name for operation in self.operations]
        self.assigned = {op.argument for op in self.operations if op.name in ("store", "make_cell")}
        self.has_many_exits = names.count("return") > 1
        successors = [
            [at + 1] * (op.name not in _ENDS and at + 1 < len(names)) + [op.argument] * (op.name in JUMPS)
            for at, op in enumerate(self.operations)
        ]
        arrivals = [0, *(target for targets in successors for target in targets)]
        self.merges = {op.argument for op in self.operations if op.name in JUMPS}
        self.merges -= {target for target in self.merges if arrivals.count(target) < 2}
        jumps = ((at, op.argument) for at, op in enumerate(self.operations) if op.name in JUMPS)
        self.loops = {target for at, target in jumps if target <= at}
        self.merges |= self.loops
        self._live: list[frozenset[str]] = [frozenset()] * (len(names) + 1)
        self.fruitful = [name in ("return", "yield") for name in names]
        while self._propagate(successors):
            pass

    def live_after(self, position: int) -> frozenset[str]:
        """The variables that may yet be read, if the operation before `position` is done or under way."""
        name, _, _, handler = self.operations[position - 1]
        # A frame that waits on a generator may yet take the loop's exit.
        live = self._live[position - (name == "iterate")]
        return live | self._live[handler.target] if handler else live

    def catches(self, position: int) -> bool:
        """Whether the function might go on after an exception in the operation before `position`."""
        handler = self.operations[position - 1].handler
        return handler is not None and self.fruitful[handler.target]

    def _propagate(self, successors: Sequence[Sequence[int]]) -> bool:
        before = self._live[:], self.fruitful[:]
        for at, (name, argument, _, handler) in reversed(list(enumerate(self.operations))):
            live = frozenset[str]().union(*(self._live[target] for target in successors[at]))
            live = live | {argument} if name in _READS else live - {argument} if name == "store" else live
            onward = [*successors[at], handler.target] if handler else successors[at]
            self._live[at] = live | self._live[handler.target] if handler else live
            self.fruitful[at] |= any(self.fruitful[target] for target in onward)
        return before != (self._live, self.fruitful)


def program_of(code: CodeType) -> Program:
    # Code objects are equal whatever their files, and the cache's reference keeps the id in use.
    return _program(code, id(code))


@lru_cache(maxsize=512)
def _program(code: CodeType, identity: int) -> Program:
    return Program(code)


def laid_out(
    code: CodeType, steps: Callable[[dis.Instruction, CodeType], Iterable[tuple[str, Any]]]
) -> list[Operation]:
    """The `steps` of each instruction in turn, with positions in place of offsets."""
    instructions = list(dis.get_instructions(code))
    numbers = {instruction.offset: number for number, instruction in enumerate(instructions)}
    operations: list[Operation] = []
    covered = cast(Any, dis.Bytecode(code)).exception_entries
    starts, line = [], code.co_firstlineno
    for instruction in instructions:
        starts.append(len(operations))
        line = (instruction.positions and instruction.positions.lineno) or line
        entry = next((each for each in covered if each.start <= instruction.offset < each.end), None)
        handler = entry and Handler(entry.target, entry.depth, entry.lasti)
        operations += [Operation(*each, line, handler) for each in steps(instruction, code)]
    for at, op in enumerate(operations):
        if op.name in JUMPS:
            op = op._replace(
                argument=starts[numbers[op.argument] + _SKIPPED_AFTER_LOOP * (op.name == "iterate")]
            )
        if op.handler:
            op = op._replace(handler=op.handler._replace(target=starts[numbers[op.handler.target]]))
        operations[at] = op
    return operations


def operations_for(instruction: dis.Instruction, code: CodeType) -> Iterator[tuple[str, Any]]:
    name, number, value = instruction.opname, instruction.arg or 0, instruction.argval
    name = instruction.argrepr if name == "CALL_INTRINSIC_1" else name
    if name in _FIXED:
        yield from _FIXED[name]
    elif name in _NAMED:
        yield _NAMED[name], value
    elif name in _PAIRS:
        yield from zip(_PAIRS[name], value, strict=True)
    elif name in _BUILT:
        yield "build", (_BUILT[name], number)
    elif name in _FILLING:
        yield "fill", (*_FILLING[name], number)
        yield _POP
    elif name.startswith("POP_JUMP"):
        if name.endswith("NONE"):
            yield from (_NONE, ("apply", (operator.is_, 2)))
        yield "jump_if_true" if name.endswith(("IF_TRUE", "IF_NONE")) else "jump_if_false", value
    else:
        yield from _special(name, number, instruction, code)


def _special(name: str, number: int, instruction: dis.Instruction, code: CodeType) -> list[tuple[str, Any]]:
    value = instruction.argval
    match name:
        case "BINARY_OP":
            return [("apply", (_OPERATORS[instruction.argrepr], 2))]
        case "RAISE_VARARGS":
            return [*([_POP] if number == 2 else [] if number else [_NONE]), ("raise", None)]
        case "UNPACK_EX":
            before, after = number & 255, number >> 8
            return [("unpack_around", (before, after)), ("unpack", before + 1 + after)]
        case "DICT_MERGE":
            return [("merge_keywords", None)]
        case "COMPARE_OP":
            return [("apply", (COMPARISONS[value], 2))]
        case "IS_OP":
            return [("apply", (operator.is_, 2)), *[_NOT] * number]
        case "CONTAINS_OP":
            return [("swap", 2), ("apply", (operator.contains, 2)), *[_NOT] * number]
        case "JUMP_IF_TRUE_OR_POP" | "JUMP_IF_FALSE_OR_POP":
            return [("copy", 1), (name.removesuffix("_OR_POP").lower(), value), _POP]
        case "FOR_ITER":
            return [("iterate", value)]
        case "RETURN_CONST":
            return [("constant", value), ("return", None)]
        case "LOAD_COMMON_CONSTANT":
            return [("constant", vars(opcode)["_common_constants"][number])]
        case "LOAD_GLOBAL":
            loading = [("load_global", value), *[_NULL] * (number & 1)]
            return loading if sys.version_info >= (3, 13) else loading[::-1]
        case "LOAD_ATTR" | "LOAD_METHOD":
            is_method = name == "LOAD_METHOD" or (sys.version_info >= (3, 12) and number & 1)
            return [("attribute", value), *[_NULL] * is_method]
        case "IMPORT_FROM":
            return [("copy", 1), ("attribute", value)]
        case "KW_NAMES":
            return [("constant", code.co_consts[number]), ("name_keywords", None)]
        case "CALL" | "CALL_KW":
            return [*[("name_keywords", None)] * (name == "CALL_KW"), ("call", number)]
        case "CALL_FUNCTION_EX":
            return [*[_NULL] * (sys.version_info < (3, 14) and not number & 1), ("call_spreading", None)]
        case "MAKE_FUNCTION":
            return [("function", None), *(("equip", flag) for flag in (8, 4, 2, 1) if number & flag)]
        case "FORMAT_VALUE":
            converting = [("apply", (_CONVERSIONS[number & 3], 1))] if number & 3 else []
            if number & 4:
                return [("swap", 2), *converting, ("swap", 2), ("apply", (format, 2))]
            return [*converting, ("apply", (format, 1))]
        case "CONVERT_VALUE":
            return [("apply", (_CONVERSIONS[number], 1))]
        case "BUILD_STRING":
            return [("build", (tuple, number)), ("constant", ""), ("swap", 2), ("apply", (str.join, 2))]
        case "BUILD_MAP":
            return [("dictionary", number)]
        case "BUILD_CONST_KEY_MAP":
            return [("keyed_dictionary", number)]
    return [
        (
            "unsupported",
            _DESCRIPTIONS.get(name, f"a construct whose bytecode is {name}"),
        )
    ]
