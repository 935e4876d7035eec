"""A code object as the translator's operations, but for those that are left out there or are too fine."""

import dis
import operator
import sys
from functools import lru_cache
from types import CodeType
from typing import Any

from pelton.kernels.udf.translator.bytecode import JUMPS, Operation, laid_out, operations_for

Step = tuple[str, Any]

_POP, _SCALAR = ("pop", None), ("constant", None)
_FIXED: dict[str, list[Step]] = {
    **{name: [] for name in ("DELETE_FAST", "GET_YIELD_FROM_ITER", "INTRINSIC_STOPITERATION_ERROR")},
    **{name: [("apply", (format, 1))] for name in ("FORMAT_SIMPLE", "CONVERT_VALUE")},
    **{name: [("copy", 1), ("apply", (bool, 1))] for name in ("GET_LEN", "MATCH_MAPPING", "MATCH_SEQUENCE")},
    "FORMAT_WITH_SPEC": [("apply", (format, 2))],
    "LOAD_ASSERTION_ERROR": [_SCALAR],
    "CHECK_EXC_MATCH": [_POP, _SCALAR],
    "RERAISE": [("raise", 0)],
    "BEFORE_WITH": [("enter", None), _SCALAR, ("swap", 2)],
    "WITH_EXCEPT_START": [_SCALAR],
    "END_SEND": [("swap", 2), _POP],
    "CLEANUP_THROW": [_POP],
    "YIELD_VALUE": [("yield", None)],
    "STORE_SUBSCR": [("store_item", None)],
    "STORE_SLICE": [("build", (slice, 2)), ("store_item", None)],
    "DELETE_SUBSCR": [_SCALAR, ("swap", 3), ("swap", 2), ("store_item", None)],
    **{name: [("extend", None)] for name in ("LIST_EXTEND", "SET_UPDATE", "DICT_UPDATE", "DICT_MERGE")},
    "MATCH_KEYS": [("copy", 2), ("select", None)],
    "MATCH_CLASS": [_POP, _POP, ("select", None)],
}


def operations_of(code: CodeType) -> tuple[list[Operation], frozenset[int]]:
    """The operations, and the positions that are jumped to."""
    return _operations(code, id(code))  # Equal code objects may hold constants that differ.


@lru_cache(maxsize=512)
def _operations(code: CodeType, identity: int) -> tuple[list[Operation], frozenset[int]]:
    operations = laid_out(code, _steps)
    return operations, frozenset(each.argument for each in operations if each.name in JUMPS)


def _steps(instruction: dis.Instruction, code: CodeType) -> list[Step]:
    name, number, value = instruction.opname, instruction.arg or 0, instruction.argval
    name = instruction.argrepr if name == "CALL_INTRINSIC_1" else name
    steps: list[Step]
    match name:
        case _ if name in _FIXED:
            steps = _FIXED[name]
        case "BINARY_OP" if instruction.argrepr.endswith("="):
            steps = [("update", None)]
        case "STORE_GLOBAL" | "DELETE_GLOBAL":
            steps = [("store_global", value)]
        case "DELETE_ATTR":
            steps = [_SCALAR, ("swap", 2), ("store_attribute", value)]
        case "DELETE_DEREF":
            steps = [_SCALAR, ("store_cell", value)]
        case "LOAD_FAST_AND_CLEAR":
            steps = [("load", value)]
        case "LIST_APPEND" | "SET_ADD":
            steps = [("add", number)]
        case "MAP_ADD":
            steps = [("add", number + 1), ("add", number)]
        case "FORMAT_VALUE":
            steps = [("apply", (format, 1 + bool(number & 4)))]
        case "BUILD_STRING":
            steps = [("apply", (operator.is_, number))]
        case "UNPACK_EX":
            steps = [("unpack_starred", (number & 0xFF, number >> 8))]
        case "RAISE_VARARGS":
            steps = [("raise", number)]
        case "BUILD_MAP" | "BUILD_CONST_KEY_MAP":
            steps = [
                ("build", (tuple, 2 * number if name == "BUILD_MAP" else number + 1)),
                ("dictionary", None),
            ]
        case "SEND":
            steps = [("delegate", value)]
        case "LOAD_SPECIAL":
            steps = [("attribute", instruction.argrepr), ("null", None)]
        case "LOAD_SUPER_ATTR":
            steps = [("super", None), ("attribute", value), *[("null", None)] * (number & 1)]
        case _:
            steps = list(operations_for(instruction, code))
    return steps


# Before 3.12, the jump that ends a `yield from` drops the iterator too.
DELEGATE_IS_DROPPED = sys.version_info < (3, 12)
