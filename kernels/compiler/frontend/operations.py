"""Typed values, and single operations on them as Numba defines them."""

from collections.abc import Sequence
from types import ModuleType
from typing import Any, NamedTuple

from numba import types
from numba.core import errors

from pelton.kernels.compiler.lowering.built_ins import REPLACEMENTS
from pelton.kernels.compiler.lowering.registry import is_integer


class Value(NamedTuple):
    """A value with its Numba `type` and its LLVM `code`. For a constant, `known` is the Python object."""

    type: Any
    code: Any
    known: Any = None


class Operations:
    def __init__(self, context: Any, builder: Any) -> None:
        self._context, self._typing, self._builder = context, context.typing_context, builder

    def constant(self, known: Any) -> Value:
        if isinstance(known, ModuleType):
            return Value(None, None, known)
        if isinstance(known, tuple):
            return self.tuple_of(list(map(self.constant, known)))._replace(known=known)
        if callable(known):
            type = self._typing.resolve_value_type(REPLACEMENTS.get(known, known))
        else:
            type = types.literal(known) if isinstance(known, str) else self._typing.resolve_value_type(known)
        is_number = isinstance(known, int | float)
        code = self._context.get_constant(type, known) if is_number else self._context.get_dummy_value()
        return Value(type, code, known)

    def tuple_of(self, members: Sequence[Value]) -> Value:
        type = types.BaseTuple.from_types([member.type for member in members])
        return Value(type, self._context.make_tuple(self._builder, type, [member.code for member in members]))

    def members(self, whole: Value) -> list[Value]:
        return [
            Value(type, self._builder.extract_value(whole.code, at)) for at, type in enumerate(whole.type)
        ]

    def cast(self, value: Value, type: Any) -> Any:
        if value.type == type or isinstance(type, types.Literal):
            return value.code
        return self._context.cast(self._builder, value.code, value.type, type)

    def common_type(self, values: Sequence[Any]) -> Any:
        """The Numba type that holds all these types, or None if there is none."""
        distinct = dict.fromkeys(values)
        return self._typing.unify_types(*distinct) if len(distinct) > 1 else values[0]

    def call(self, function: Value, *arguments: Value) -> Value:
        try:
            signature = function.type.get_call_type(
                self._typing, tuple([each.type for each in arguments]), {}
            )
        except errors.TypingError:  # Some primitives want to know a constant.
            literal = [types.maybe_literal(each.known) or each.type for each in arguments]
            signature = function.type.get_call_type(self._typing, tuple(literal), {})
        if signature is None:
            raise errors.TypingError(f"{function.known} doesn't take {[each.type for each in arguments]}")
        passed = [self.cast(*pair) for pair in zip(arguments, signature.args, strict=True)]
        code = self._context.get_function(function.type, signature)(self._builder, passed)
        return Value(signature.return_type, code)

    def apply(self, function: Any, *arguments: Value) -> Value:
        return self.call(self.constant(function), *arguments)

    def truth(self, value: Value) -> Any:
        if value.type == types.boolean:
            return value.code
        if is_integer(value.type):
            return self._builder.icmp_unsigned("!=", value.code, value.code.type(0))
        return self.apply(bool, value).code

    def attribute(self, owner: Value, name: str) -> Value:
        if owner.type is None:
            return self.constant(getattr(owner.known, name))
        type = self._typing.resolve_getattr(owner.type, name)
        if type is None:
            raise errors.TypingError(f"{owner.type} has no {name}")
        read = self._context.get_getattr(owner.type, name)
        return Value(type, read(self._context, self._builder, owner.type, owner.code, name))

    def set_attribute(self, owner: Value, name: str, value: Value) -> None:
        signature = self._typing.resolve_setattr(owner.type, name, value.type)
        write = self._context.get_setattr(name, signature)
        write(self._builder, (owner.code, self.cast(value, signature.args[1])))
