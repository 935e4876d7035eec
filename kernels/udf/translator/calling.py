"""Finding attributes, globals and the parameters of a call, as Python would, but running no user's code."""

import builtins
import enum
import functools
import inspect
import operator
import types
from collections.abc import Mapping, Sequence
from typing import Any

from pelton.kernels.compiler.dispatchers import has_plain_options, is_dispatcher
from pelton.kernels.udf.origins import is_users_function
from pelton.kernels.udf.translator import observations
from pelton.kernels.udf.translator.bytecode import program_of
from pelton.kernels.udf.translator.semantics.rules import LIFTERS, delegated, has_rules
from pelton.kernels.udf.translator.semantics.unpacking import mapped
from pelton.kernels.udf.translator.values import (
    Abstract,
    Closure,
    Delegation,
    Entries,
    Frame,
    Instance,
    Items,
    Known,
    Method,
    Namespace,
    RaisesError,
    UnsupportedError,
    gathered,
)

_MISSING: Any = object()
_CACHED = type(functools.cache(print))
# For others, a cache may answer with what it has for an equal value of another class, as 1 is to 1.0.
_CACHE_KEYS = (str, bytes, int)
_UNSUPPORTED_CODE = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def global_named(namespace: Mapping[str, object], name: str) -> Known:
    look_up = observations.current.get().look_up
    value = look_up(namespace, name, look_up(vars(builtins), name, _MISSING))
    if value is _MISSING:
        raise RaisesError
    return Known(value)


def attribute(owner: Abstract, name: str) -> Abstract | Delegation:
    is_of_member = issubclass(owner.type, enum.Enum) and name in ("name", "value")
    if isinstance(owner, Known) and (
        is_of_member or isinstance(owner.value, types.ModuleType | enum.EnumMeta)
    ):
        observations.current.get().look_up(vars(owner.value), name)
        if not hasattr(owner.value, name):
            raise RaisesError
        return Known(getattr(owner.value, name))
    if isinstance(owner.type.__getattribute__, types.FunctionType):
        raise UnsupportedError(f"{owner.type.__name__}, which has its own __getattribute__")
    is_class = isinstance(owner, Known) and isinstance(owner.value, type)
    kind = vars(owner)["value"] if is_class else owner.type
    member = next((vars(each)[name] for each in kind.__mro__ if name in vars(each)), _MISSING)
    if is_class and hasattr(kind, name) and not _is_computed(member):
        return Known(getattr(kind, name))
    if type(member) is property and member.fget:
        return Delegation(Known(member.fget), [owner])
    if isinstance(owner, Instance) and name in owner.fields:
        return owner.fields[name]
    if isinstance(owner, Items) and type(member).__name__ == "_tuplegetter":
        return owner.items[int(owner.type._fields.index(name))]
    if name == "__class__" and owner.type is not object and member is vars(object)[name]:
        return Known(owner.type)
    if member is _MISSING and (owner.type is types.NoneType or owner.type in LIFTERS):
        raise RaisesError(AttributeError)
    if isinstance(owner, Known) and not _is_computed(member):
        own = getattr(owner.value, "__dict__", {}).get(name, _MISSING)
        is_stored = type(member).__name__ in ("member_descriptor", "_tuplegetter")
        if (own is not _MISSING or is_stored) and hasattr(owner.value, name):
            return Known(getattr(owner.value, name))
    return _of_class(owner, name, member)


def _is_computed(member: object) -> bool:
    return isinstance(getattr(type(member), "__get__", None), types.FunctionType)


def _of_class(owner: Abstract, name: str, member: Any) -> Abstract | Delegation:
    if isinstance(member, types.FunctionType | types.MethodDescriptorType | types.WrapperDescriptorType):
        return Method(Known(member), owner)
    if isinstance(member, staticmethod | classmethod):
        return Known(getattr(owner.type, name))
    if inspect.isdatadescriptor(member) and has_rules(member):
        return Delegation(Known(member), [owner])
    if member is _MISSING or hasattr(type(member), "__get__"):
        raise UnsupportedError(f"the attribute {name} of {owner.type.__name__}")
    return Known(member)


def assign_attribute(owner: Abstract, name: str, value: Abstract) -> None:
    if not isinstance(owner, Instance) or not (owner.is_open or name in owner.fields):
        raise UnsupportedError(f"assigning to the attribute {name}")
    member = type(inspect.getattr_static(owner.type, name, None))
    is_managed = hasattr(member, "__set__") and member is not types.MemberDescriptorType
    if owner.type.__setattr__ is not object.__setattr__ or is_managed:
        raise UnsupportedError(f"{owner.type.__name__}, which controls assignment to {name}")
    owner.fields[name] = value


def closure_of(function: types.FunctionType) -> Closure:
    observations.current.get().note(function)
    return Closure(
        program_of(function.__code__),
        Namespace(function.__globals__),
        [Known(cell) for cell in function.__closure__ or ()],
        [Known(value) for value in function.__defaults__ or ()],
        {name: Known(value) for name, value in (function.__kwdefaults__ or {}).items()},
    )


def unwrapped(
    target: Any, arguments: Sequence[Abstract], keywords: Mapping[str, Abstract]
) -> Abstract | Delegation:
    """The call that a callable object stands for."""
    kind = type(target)
    if kind is type and (constructing := _construction(target, arguments, keywords)):
        return constructing
    if target is operator.itemgetter and arguments and not keywords:
        return Method(Known(_items_at), gathered(tuple, arguments))
    if kind is operator.itemgetter and not keywords:
        return delegated(_items_at, Known(target.__reduce__()[1]), *arguments)
    if kind is types.MethodType:
        return Delegation(Known(target.__func__), [Known(target.__self__), *arguments], keywords)
    if (
        kind is _CACHED
        and is_users_function(target.__wrapped__)
        and all(each.type in _CACHE_KEYS for each in (*arguments, *keywords.values()))
    ):
        return Delegation(Known(target.__wrapped__), arguments, keywords)
    if kind is functools.partial:
        fixed = {name: Known(value) for name, value in target.keywords.items()}
        return Delegation(Known(target.func), [*map(Known, target.args), *arguments], {**fixed, **keywords})
    if is_dispatcher(kind):
        if not has_plain_options(target):
            raise UnsupportedError(
                f"{target.__name__}, whose Numba signature or options change what it means"
            )
        return Delegation(Known(target.py_func), arguments, keywords)
    if kind is types.BuiltinMethodType and has_rules(
        own := getattr(type(target.__self__), target.__name__, None)
    ):
        return Delegation(Known(own), [Known(target.__self__), *arguments], keywords)
    if isinstance(call := inspect.getattr_static(kind, "__call__", None), types.FunctionType):
        return Delegation(Known(call), [Known(target), *arguments], keywords)
    raise UnsupportedError(f"calling {getattr(target, '__qualname__', None) or kind.__name__}")


def is_plain_exception(kind: Any) -> bool:
    """Whether this is a class of exception that takes any arguments, and runs no code of its own."""
    return (
        type(kind) is type
        and issubclass(kind, Exception)
        and not issubclass(kind, OSError | UnicodeError | SyntaxError | BaseExceptionGroup)
        and not any(inspect.isfunction(getattr(kind, name)) for name in ("__new__", "__init__"))
    )


def _construction(
    kind: Any, arguments: Sequence[Abstract], keywords: Mapping[str, Abstract]
) -> Abstract | Delegation | None:
    if is_plain_exception(kind) and not keywords:
        return Instance(kind, {})
    if issubclass(kind, tuple) and inspect.isfunction(kind.__new__) and kind.__init__ is object.__init__:
        return Delegation(Known(kind.__new__), [Known(kind), *arguments], keywords)
    is_plain = kind.__new__ is object.__new__ and not any(hasattr(kind, n) for n in ("__del__", "__slots__"))
    if is_plain and inspect.isfunction(kind.__init__):
        return Delegation(Known(_initialized), [Instance(kind, {}, is_open=True), *arguments], keywords)
    return None


def _initialized(instance: Any, /, *arguments: Any, **keywords: Any) -> Any:
    if type(instance).__init__(instance, *arguments, **keywords) is not None:
        raise TypeError
    return instance


def _items_at(keys: tuple[Any, ...], container: Any) -> Any:
    return container[keys[0]] if len(keys) == 1 else mapped(lambda key: container[key], keys)


def new_frame(function: Closure, arguments: Sequence[Abstract], keywords: Mapping[str, Abstract]) -> Frame:
    code = function.program.code
    count, names = code.co_argcount, code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    variables = dict(zip(names[:count], arguments, strict=False))
    has_rest = code.co_flags & inspect.CO_VARARGS
    if code.co_flags & _UNSUPPORTED_CODE:
        raise UnsupportedError(f"{code.co_name}, which is async")
    named = names[code.co_posonlyargcount :]
    others = {k: v for k, v in keywords.items() if k not in named and code.co_flags & inspect.CO_VARKEYWORDS}
    keywords = {name: value for name, value in keywords.items() if name not in others}
    is_known = keywords.keys() <= set(named).difference(variables)
    defaults = dict(zip(reversed(names[:count]), reversed(function.defaults), strict=False))
    variables = {**defaults, **function.keyword_defaults, **variables, **keywords}
    if not is_known or len(variables) < len(names) or (len(arguments) > count and not has_rest):
        # The callee goes unnamed, since it may be Pelton's stand-in for a built-in.
        given = ", ".join(f"{name}=" for name in keywords)
        raise UnsupportedError(f"a call with {given or 'this number of arguments'}")
    if has_rest:
        variables[code.co_varnames[len(names)]] = gathered(tuple, arguments[count:])
    if code.co_flags & inspect.CO_VARKEYWORDS:
        variables[code.co_varnames[len(names) + bool(has_rest)]] = Entries(
            tuple(others), list(others.values()), None
        )
    variables.update(zip(code.co_freevars, function.cells, strict=True))
    return Frame(function.program, function.namespace, variables, has_branched=function.program.is_generator)
