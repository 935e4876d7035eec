"""Making, moving, loading and storing through pointers and records."""

# mypy: allow-subclassing-any, allow-untyped-decorators

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.imputils import lower_getattr_generic, lower_setattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import lower_builtin, models, register_model, typeof_impl

from pelton.kernels.compiler import primitives
from pelton.kernels.compiler.lowering import texts
from pelton.kernels.compiler.lowering.registry import (
    BYTE,
    DOUBLE_WORD,
    REGISTERS,
    WORD,
    PointerType,
    RecordType,
    Reference,
    as_address,
    integer_type,
    is_integer,
    load,
    lowers,
    moved,
    resized,
    store,
)
from pelton.kernels.compiler.memory import AnyPointer, Layout, Record

_FLOATS = {"single": ir.FloatType(), "double": ir.DoubleType()}


def reference_type(layout: Any) -> Reference:
    return RecordType(layout.fields, layout.size) if issubclass(layout, Record) else PointerType(layout)


class ConstructorType(types.Callable, types.Dummy):
    """A pointer or record class, called on an address."""

    def __init__(self, made: Reference) -> None:
        super().__init__(f"make_{made}")
        self.made = made

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        (source,) = arguments
        return self.made(source if isinstance(source, Reference) else types.int64)

    def get_call_signatures(self) -> Any:
        return (), True

    def get_impl_key(self, signature: Any) -> Any:
        return ConstructorType


register_model(ConstructorType)(models.OpaqueModel)
typeof_impl.register(Layout)(lambda layout, context: ConstructorType(reference_type(layout)))
lower_builtin(ConstructorType, types.Any)(lambda context, builder, _, values: as_address(builder, values[0]))


def _read(builder: Any, storage: AnyPointer, place: Any) -> Any:
    match storage.register:
        case "text":
            return texts.read_view(builder, place)
        case "boolean":
            return builder.icmp_unsigned("!=", load(builder, place, BYTE), BYTE(0))
        case "single" | "double":
            return load(builder, place, _FLOATS[storage.register])
    value = load(builder, place, ir.IntType(storage.width * 8))
    return resized(builder, value, DOUBLE_WORD if storage.register == "wide" else WORD, signed=storage.signed)


def _write(builder: Any, storage: AnyPointer, place: Any, value: Any) -> None:
    if storage.register == "text":
        texts.write_view(builder, place, value)
    elif storage.register in _FLOATS:
        store(builder, place, value)
    else:
        signed = storage.register != "boolean"
        store(builder, place, resized(builder, value, ir.IntType(storage.width * 8), signed=signed))


def _element(builder: Any, reference: Reference, base: Any, index: Any) -> Any:
    # Indexing by element rather than by byte lets LLVM see a loop's stride, and vectorize it.
    elements = builder.bitcast(base, ir.ArrayType(BYTE, reference.stride).as_pointer())
    return builder.bitcast(builder.gep(elements, [index], inbounds=True), base.type)


def _type_read(pointer: Any, index: Any) -> Any:
    if isinstance(pointer, PointerType) and is_integer(index):
        return REGISTERS[pointer.storage.register](pointer, types.int64)
    return None


def _type_write(pointer: Any, index: Any, value: Any) -> Any:
    if not isinstance(pointer, PointerType):
        return None
    register = REGISTERS[pointer.storage.register]
    return types.none(
        pointer,
        types.int64,
        integer_type(value) if integer_type(register) and register != types.boolean else register,
    )


def _type_move(reference: Any, count: Any) -> Any:
    return (
        reference(reference, types.int64) if isinstance(reference, Reference) and is_integer(count) else None
    )


@lowers(operator.getitem, _type_read, PointerType, types.Integer)
def _getitem(builder: Any, signature: Any, base: Any, index: Any) -> Any:
    pointer = signature.args[0]
    return _read(builder, pointer.storage, _element(builder, pointer, base, index))


@lowers(operator.setitem, _type_write, PointerType, types.Integer, types.Any)
def _setitem(builder: Any, signature: Any, base: Any, index: Any, value: Any) -> None:
    pointer = signature.args[0]
    _write(builder, pointer.storage, _element(builder, pointer, base, index), value)


@lowers(operator.add, _type_move, Reference, types.Integer)
def _move(builder: Any, signature: Any, base: Any, count: Any) -> Any:
    return moved(builder, base, builder.mul(count, WORD(signature.args[0].stride)))


@lowers(primitives.advanced, _type_move)
def _advanced(builder: Any, signature: Any, base: Any, count: Any) -> Any:
    return moved(builder, base, count)


@lowers(primitives.address, lambda pointer: types.int64(pointer))
def _address(builder: Any, signature: Any, pointer: Any) -> Any:
    return builder.ptrtoint(as_address(builder, pointer), WORD)


@infer_getattr
class RecordFields(AttributeTemplate):
    key = RecordType

    def generic_resolve(self, record: RecordType, name: str) -> Any:
        return REGISTERS[record.fields[name][0].register] if name in record.fields else None


@lower_getattr_generic(RecordType)
def _get_field(context: Any, builder: Any, record: RecordType, base: Any, name: str) -> Any:
    storage, offset = record.fields[name]
    return _read(builder, storage, moved(builder, base, offset))


@lower_setattr_generic(RecordType)
def _set_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    storage, offset = signature.args[0].fields[name]
    value = context.cast(builder, values[1], signature.args[1], REGISTERS[storage.register])
    _write(builder, storage, moved(builder, values[0], offset), value)
