"""128-bit integers, and checked, wrapping and bit-level arithmetic at either width."""

# mypy: allow-untyped-decorators
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_cast

from pelton.kernels.compiler import primitives
from pelton.kernels.compiler.lowering.registry import (
    BIT,
    DOUBLE,
    DOUBLE_WORD,
    WORD,
    WideType,
    call_external,
    integer_type,
    lowers,
    merged,
    packed,
    resized,
    wide_type,
)

Typer = Callable[..., Any]


@lower_cast(types.Integer, WideType)
@lower_cast(types.IntegerLiteral, WideType)
@lower_cast(types.Boolean, WideType)
def _widen(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    return resized(builder, value, DOUBLE_WORD, signed=getattr(source, "signed", False))


def _alike(result: Callable[[Any], Any] = lambda common: common, *, only_wide: bool = False) -> Typer:
    """A typer that brings all operands to one integer type."""

    def typer(*operands: Any) -> Any:
        common = integer_type(*operands)
        if common is None or (only_wide and common != wide_type):
            return None
        return result(common)(*[common] * len(operands))

    return typer


def _instruction(name: str, *leading: str, last: tuple[Any, ...] = ()) -> Callable[..., Any]:
    return lambda builder, signature, *values: getattr(builder, name)(*leading, *values, *last)


for _name, _opcode in {
    "add": "add",
    "sub": "sub",
    "mul": "mul",
    "and": "and_",
    "or": "or_",
    "xor": "xor",
    "lshift": "shl",
    "rshift": "ashr",
}.items():
    _function = getattr(operator, f"__{_name}__")
    lowers(_function, _alike(only_wide=True), WideType, WideType)(_instruction(_opcode))

for _name, _symbol in {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
    _typer = _alike(lambda common: types.boolean, only_wide=True)
    lowers(getattr(operator, _name), _typer, WideType, WideType)(_instruction("icmp_signed", _symbol))

lowers(operator.neg, _alike(only_wide=True), WideType)(_instruction("neg"))
lowers(operator.invert, _alike(only_wide=True), WideType)(_instruction("not_"))
lowers(primitives.wrapping_add, _alike())(_instruction("add"))
lowers(primitives.wrapping_subtract, _alike())(_instruction("sub"))
lowers(primitives.wrapping_multiply, _alike())(_instruction("mul"))
lowers(primitives.shift_right, _alike())(_instruction("lshr"))
lowers(primitives.count_ones, _alike())(_instruction("ctpop"))
lowers(primitives.swap_bytes, _alike())(_instruction("bswap"))
lowers(primitives.is_below, _alike(lambda common: types.boolean))(_instruction("icmp_unsigned", "<"))
lowers(primitives.leading_zeros, _alike())(_instruction("ctlz", last=(BIT(0),)))
lowers(primitives.trailing_zeros, _alike())(_instruction("cttz", last=(BIT(0),)))
lowers(primitives.narrow, _alike(lambda common: types.int64))(_instruction("trunc", last=(WORD,)))
lowers(primitives.float_bits, lambda _: types.int64(types.float64))(_instruction("bitcast", last=(WORD,)))
lowers(primitives.bits_float, lambda _: types.float64(types.int64))(_instruction("bitcast", last=(DOUBLE,)))
lowers(primitives.wide, lambda number: wide_type(wide_type))(lambda builder, signature, number: number)
lowers(primitives.single, lambda number: types.float32(types.float32))(lambda builder, _, number: number)


@lowers(abs, _alike(only_wide=True), WideType)
def _abs(builder: Any, signature: Any, number: Any) -> Any:
    return builder.select(builder.icmp_signed("<", number, DOUBLE_WORD(0)), builder.neg(number), number)


def _checked(opcode: str) -> Callable[..., Any]:
    def emit(builder: Any, signature: Any, left: Any, right: Any) -> Any:
        outcome = getattr(builder, f"{opcode}_with_overflow")(left, right)
        fits = builder.not_(builder.extract_value(outcome, 1))
        return packed(builder, outcome.type, builder.extract_value(outcome, 0), fits)

    return emit


for _function, _opcode in (
    (primitives.checked_add, "sadd"),
    (primitives.checked_subtract, "ssub"),
    (primitives.checked_multiply, "smul"),
):
    lowers(_function, _alike(lambda common: types.Tuple((common, types.boolean))))(_checked(_opcode))


def _division(opcode: str) -> Callable[..., Any]:
    def emit(builder: Any, signature: Any, left: Any, right: Any) -> Any:
        divide = getattr(builder, opcode)
        if left.type == WORD:
            return divide(left, right)
        # At 128 bits LLVM would call the C compiler's run-time library, which may not be loaded. At
        # any greater width it writes the loop out. Most values are small and need neither.
        small = [_fits_in_63_bits(builder, value) for value in (left, right)]
        arrivals = []
        with builder.if_else(builder.and_(*small), likely=True) as branches:
            for branch, shape in zip(branches, (WORD, ir.IntType(256)), strict=True):
                with branch:
                    operands = [resized(builder, value, shape, signed=True) for value in (left, right)]
                    if shape != WORD:
                        operands = [_opaque(builder, operand) for operand in operands]
                    arrivals.append(
                        (resized(builder, divide(*operands), DOUBLE_WORD, signed=True), builder.block)
                    )
        return merged(builder, *arrivals)

    return emit


def _fits_in_63_bits(builder: Any, number: Any) -> Any:
    return builder.icmp_unsigned("<", builder.add(number, DOUBLE_WORD(1 << 62)), DOUBLE_WORD(1 << 63))


def _opaque(builder: Any, value: Any) -> Any:
    """`value`, in a form that the optimizer can't narrow again."""
    with builder.goto_entry_block():
        slot = builder.alloca(value.type)
    builder.store(value, slot)
    builder.asm(ir.FunctionType(ir.VoidType(), [slot.type]), "", "r,~{memory}", [slot], side_effect=True)
    return builder.load(slot)


lowers(primitives.quotient, _alike())(_division("sdiv"))
lowers(primitives.remainder, _alike())(_division("srem"))


@lowers(primitives.folded_multiply, _alike())
def _folded_multiply(builder: Any, signature: Any, left: Any, right: Any) -> Any:
    product = builder.mul(builder.zext(left, DOUBLE_WORD), builder.zext(right, DOUBLE_WORD))
    return builder.xor(
        builder.trunc(product, WORD), builder.trunc(builder.lshr(product, DOUBLE_WORD(64)), WORD)
    )


def _type_choice(condition: Any, if_true: Any, if_false: Any) -> Any:
    common = if_true if if_true == if_false else integer_type(if_true, if_false)
    return common and common(types.boolean, common, common)


@lowers(primitives.choose, _type_choice)
def _choose(builder: Any, signature: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    choice = builder.select(condition, if_true, if_false)
    choice.set_metadata("unpredictable", builder.module.add_metadata([]))
    return choice


@lowers(primitives.unlikely, lambda condition: types.boolean(types.boolean))
def _unlikely(builder: Any, signature: Any, condition: Any) -> Any:
    return call_external(builder, "llvm.expect.i1", BIT, condition, BIT(0))
