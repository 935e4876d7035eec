"""The Numba types of kernel values, and the one way in which an operation on them is declared."""

# mypy: allow-subclassing-any

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from pelton.kernels.compiler.memory import AnyPointer, Fields

BIT, BYTE, HALF_WORD, WORD, DOUBLE_WORD = (ir.IntType(bits) for bits in (1, 8, 32, 64, 128))
ADDRESS, DOUBLE = BYTE.as_pointer(), ir.DoubleType()
TEXT = ir.LiteralStructType([WORD, WORD, ADDRESS])


class WideType(types.Type):
    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if is_integer(other) else None

    def unify(self, context: Any, other: Any) -> Any:
        return self if is_integer(other) else None


class TextType(types.Type):
    pass


class Reference(types.Type):
    """An address with a stride."""

    stride: int


class PointerType(Reference):
    def __init__(self, storage: AnyPointer) -> None:
        super().__init__(storage.__name__)
        self.storage, self.stride = storage, storage.width


class RecordType(Reference):
    def __init__(self, fields: Fields, size: int) -> None:
        super().__init__("Record_" + "_".join(f"{name}_{storage.__name__}" for name, storage, _ in fields))
        self.fields, self.stride = {name: (storage, offset) for name, storage, offset in fields}, size


wide_type, text_type = WideType("wide"), TextType("text")
REGISTERS = {
    "boolean": types.boolean,
    "integer": types.int64,
    "wide": wide_type,
    "single": types.float32,
    "double": types.float64,
    "text": text_type,
}

for _type, _representation in (
    (WideType, DOUBLE_WORD),
    (TextType, TEXT),
    (PointerType, ADDRESS),
    (RecordType, ADDRESS),
):
    register_model(_type)(
        lambda manager, type, shape=_representation: models.PrimitiveModel(manager, type, shape)
    )


def is_integer(type: Any) -> bool:
    return isinstance(type, types.Integer | types.Boolean | WideType)


def integer_type(*operands: Any) -> Any:
    """The type that integer operands are brought to, or None when one isn't an integer."""
    if not all(map(is_integer, operands)):
        return None
    return wide_type if wide_type in operands else types.int64


Emit = Callable[..., Any]


def declare_types(function: Any, typer: Callable[..., Any]) -> None:
    @infer_global(function)
    class Template(AbstractTemplate):
        def generic(self, arguments: Any, keywords: Any) -> Any:
            return None if keywords else typer(*map(types.unliteral, arguments))


def lowers(function: Any, typer: Callable[..., Any], *matching: Any) -> Callable[[Emit], Emit]:
    """Declare `function` to Numba.

    `typer` takes the argument types and returns a signature, to which Numba casts the arguments, or None.
    The decorated function takes an IR builder, that signature and the values. `matching` narrows the
    argument types of a function that Numba already knows.
    """

    def register(emit: Emit) -> Emit:
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            result = emit(builder, signature, *values)
            return context.get_dummy_value() if result is None else result

        declare_types(function, typer)
        lower_builtin(function, *(matching or (types.VarArg(types.Any),)))(lower)
        return emit

    return register


def call_external(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Call an LLVM intrinsic or a C library function."""
    function = builder.module.globals.get(name)
    if function is None:
        function = ir.Function(
            builder.module, ir.FunctionType(result, [value.type for value in values]), name
        )
    return builder.call(function, values)


def as_address(builder: Any, value: Any) -> Any:
    return builder.inttoptr(value, ADDRESS) if isinstance(value.type, ir.IntType) else value


def moved(builder: Any, base: Any, offset: Any) -> Any:
    """`base` plus `offset` bytes."""
    return builder.gep(as_address(builder, base), [WORD(offset) if isinstance(offset, int) else offset])


def load(builder: Any, base: Any, shape: Any) -> Any:
    return builder.load(builder.bitcast(as_address(builder, base), shape.as_pointer()), align=1)


def store(builder: Any, base: Any, value: Any) -> None:
    builder.store(value, builder.bitcast(as_address(builder, base), value.type.as_pointer()), align=1)


def resized(builder: Any, value: Any, shape: Any, *, signed: bool) -> Any:
    if value.type.width > shape.width:
        return builder.trunc(value, shape)
    return (builder.sext if signed else builder.zext)(value, shape)


def packed(builder: Any, shape: Any, *members: Any) -> Any:
    aggregate = shape(ir.Undefined)
    for index, member in enumerate(members):
        aggregate = builder.insert_value(aggregate, member, index)
    return aggregate


def merged(builder: Any, *arrivals: tuple[Any, ir.Block]) -> Any:
    phi = builder.phi(arrivals[0][0].type)
    for value, block in arrivals:
        phi.add_incoming(value, block)
    return phi
