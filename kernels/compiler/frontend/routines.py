"""Lowers a Routine: its blocks become LLVM's, and Numba compiles each operation in them."""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from pelton.kernels.compiler import routine as r
from pelton.kernels.compiler.frontend.contexts import declare_emitted
from pelton.kernels.compiler.lowering.built_ins import REPLACEMENTS
from pelton.kernels.compiler.lowering.registry import WORD, call_external, packed

_TYPES = {r.INTEGER: types.int64, r.FLOAT: types.float64, r.BOOLEAN: types.boolean}


def callable_from_kernels(routine: r.Routine) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        functions = [_declared(context, builder.module, body) for body in routine.bodies]
        functions[0].attributes.add("alwaysinline")
        for function, body in zip(functions, routine.bodies, strict=True):
            _BodyWriter(context, function, body).write(routine, functions)
        arguments = cgutils.unpack_tuple(builder, values[0])
        return _invoke(context, builder, functions[0], routine.bodies[0], arguments)

    def call() -> None: ...

    entry = routine.bodies[0]
    declare_emitted(call, lambda _: _outcome_type(entry)(types.Tuple(_parameter_types(entry))), emit)
    return call


def _parameter_types(body: r.Body) -> list[Any]:
    return [_TYPES[r.kind_of(parameter)] for parameter in body.parameters]


def _outcome_type(body: r.Body) -> Any:
    return types.Tuple([types.int64, *(_TYPES[kind] for kind in body.results)])


def _declared(context: Any, module: Any, body: r.Body) -> Any:
    """Declare a body's LLVM function in Numba's calling convention, which Numba's code for a call assumes."""
    shape = context.call_conv.get_function_type(_outcome_type(body), _parameter_types(body))
    function = ir.Function(module, shape, module.get_unique_name("routine"))
    function.linkage = "internal"
    return function


def _invoke(context: Any, builder: Any, function: Any, body: r.Body, arguments: Sequence[Any]) -> Any:
    signature = _outcome_type(body), _parameter_types(body)
    return context.call_conv.call_function(builder, function, *signature, arguments)[1]


class _BodyWriter:
    def __init__(self, context: Any, function: Any, body: r.Body) -> None:
        self._context, self._function, self._body = context, function, body
        self._builder = ir.IRBuilder(function.append_basic_block())
        self._blocks = [function.append_basic_block() for _ in body.blocks]
        self._giving_up = function.append_basic_block()
        self._slots: dict[str, Any] = {}

    def write(self, routine: r.Routine, functions: Sequence[Any]) -> None:
        builder, body = self._builder, self._body
        arguments = self._context.call_conv.decode_arguments(builder, _parameter_types(body), self._function)
        self._assign(body.parameters, arguments)
        builder.branch(self._blocks[0])
        for block, instructions in zip(self._blocks, body.blocks, strict=True):
            builder.position_at_end(block)
            for action, subject, targets, operands in instructions:
                values = [self._value(operand) for operand in operands]
                match action:
                    case "call":
                        results = self._call(subject, operands, values, targets)
                    case "recurse":
                        results = self._recurse(functions[subject], routine.bodies[subject], values)
                    case _:
                        results = self._simple(action, subject, values)
                self._assign(targets, results)
        builder.position_at_end(self._giving_up)
        self._return(r.GAVE_UP, [])

    def _simple(self, action: str, subject: Any, values: list[Any]) -> list[Any]:
        builder = self._builder
        match action:
            case "c_math":
                result = call_external(builder, subject, ir.DoubleType(), *values)
                if subject == "pow":  # LLVM would swap in sqrt, exp2 or a product, which round differently.
                    result.callee.attributes.add("nobuiltin")
                return [result]
            case "guard":
                self._guard(values[0])
            case "poll":  # Atomic, so that it stays in its loop. The flag tells of no other data to acquire.
                flag = builder.load_atomic(builder.inttoptr(values[0], WORD.as_pointer()), "monotonic", 8)
                self._guard(builder.icmp_signed("==", flag, WORD(0)))
            case "jump":
                builder.branch(self._blocks[subject])
            case "branch":
                builder.cbranch(values[0], *(self._blocks[number] for number in subject))
            case "return":
                self._return(subject, values)
        return values if action == "move" else []

    def _call(
        self, function: Any, operands: Sequence[r.Operand], values: list[Any], targets: Sequence[str]
    ) -> list[Any]:
        context, builder = self._context, self._builder
        given = tuple(_TYPES[r.kind_of(operand)] for operand in operands)
        callee = context.typing_context.resolve_value_type(REPLACEMENTS.get(function, function))
        signature = context.typing_context.resolve_function_type(callee, given, {})
        passed = [context.cast(builder, *each) for each in zip(values, given, signature.args, strict=True)]
        outcome, type = context.get_function(callee, signature)(builder, passed), signature.return_type
        results = [(outcome, type)] if targets else []
        if len(targets) > 1:
            results = list(zip(cgutils.unpack_tuple(builder, outcome), type, strict=True))
        return [
            context.cast(builder, *result, _TYPES[r.kind_of(target)])
            for result, target in zip(results, targets, strict=True)
        ]

    def _recurse(self, function: Any, body: r.Body, values: list[Any]) -> list[Any]:
        builder = self._builder
        outcome = _invoke(self._context, builder, function, body, values)
        status, *results = cgutils.unpack_tuple(builder, outcome)
        self._guard(builder.icmp_signed("==", status, WORD(r.RETURNED)))
        return list(results)

    def _guard(self, condition: Any) -> None:
        onward = self._function.append_basic_block()
        self._builder.cbranch(condition, onward, self._giving_up).set_weights([2000, 1])
        self._builder.position_at_end(onward)

    def _return(self, status: int, values: list[Any]) -> None:
        context, builder, type = self._context, self._builder, _outcome_type(self._body)
        values = values or [context.get_constant_null(_TYPES[kind]) for kind in self._body.results]
        outcome = packed(builder, context.get_value_type(type), WORD(status), *values)
        context.call_conv.return_value(builder, context.get_return_value(builder, type, outcome))

    def _value(self, operand: r.Operand) -> Any:
        if isinstance(operand, str):
            return self._builder.load(self._slot(operand))
        return self._context.get_constant(_TYPES[r.kind_of(operand)], operand)

    def _assign(self, targets: Sequence[str], values: Sequence[Any]) -> None:
        for target, value in zip(targets, values, strict=True):
            self._builder.store(value, self._slot(target))

    def _slot(self, register: str) -> Any:
        if register not in self._slots:
            shape = self._context.get_value_type(_TYPES[r.kind_of(register)])
            with self._builder.goto_entry_block():
                self._slots[register] = self._builder.alloca(shape)
        return self._slots[register]
