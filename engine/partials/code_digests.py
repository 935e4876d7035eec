"""Tells whether a Python function is still the one that made an earlier part.

A digest covers its code, that of the user's functions and classes which it names, and the constants that they
read. Lists, dicts and other objects are left out, since they are lookups, which may change between parts.
"""

import ast
import datetime as dt
import inspect
import re
import textwrap
from decimal import Decimal
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType

from pelton.kernels.udf.origins import code_within, is_installed
from pelton.kernels.udf.python.classes import UserDefinition
from pelton.kernels.udf.translator.drivers import StateClass
from pelton.planner.partials.cut import digest

_CONSTANTS = (type(None), bool, int, float, str, bytes, Decimal, dt.date, dt.timedelta)
# These change no result.
_IGNORED_SYNTAX = ("decorator_list", "returns", "annotation", "type_comment", "kind")


def code_digest(definition: UserDefinition) -> str:
    """Digest a function's code. Of an aggregate only `update` counts: the rest runs now, on all parts."""
    subject = definition.subject.value
    # State changes by design, and so do the keys that a remote function sends.
    walk = _Walk(takes_constants=not (definition.is_serial or definition.is_remote))
    if isinstance(subject, StateClass):
        subject = subject.kind.update if "update" in subject.methods else subject.kind
    return digest(walk.described(subject))


class _Walk:
    def __init__(self, *, takes_constants: bool) -> None:
        self._takes_constants, self._seen = takes_constants, set[int]()

    def described(self, value: object) -> object:
        if isinstance(value, _CONSTANTS):
            return repr(value) if self._takes_constants else None
        if isinstance(value, re.Pattern):
            return self.described((value.pattern, value.flags))
        if isinstance(value, tuple):
            return list(map(self.described, value))
        if isinstance(value, frozenset):
            return sorted(repr(self.described(item)) for item in value)
        if isinstance(value, partial):
            return self.described((value.func, value.args, tuple(sorted(value.keywords.items()))))
        if isinstance(value, MethodType):
            return self.described((value.__func__, value.__self__))
        if id(value) in self._seen or not (callable(value) or _is_users(type(value))):
            return None
        self._seen.add(id(value))
        if isinstance(value, FunctionType) and _is_users(value):
            return self._function(value)
        if wrapped := inspect.getattr_static(value, "__wrapped__", None):
            return self.described(wrapped)
        if isinstance(value, type) and _is_users(value):
            return self._attributes(value)
        if _is_users(type(value)):
            return [self.described(type(value)), self._attributes(value)]
        return getattr(value, "__name__", type(value).__name__)

    def _attributes(self, owner: object) -> object:
        own = getattr(owner, "__dict__", {})
        names = sorted(name for name in own if name in ("__call__", "__init__") or not name.startswith("__"))
        return [(name, self.described(getattr(own[name], "__func__", own[name]))) for name in names]

    def _function(self, function: FunctionType) -> object:
        read = read_by(function)
        values = [(name, found) for name in sorted(read) if (found := self.described(read[name])) is not None]
        defaults = function.__defaults__, tuple(sorted((function.__kwdefaults__ or {}).items()))
        return [_syntax_of(function.__code__), values, self.described(defaults)]


def read_by(function: FunctionType) -> dict[str, object]:
    """Find what a function names: globals, captured variables, and attributes of the user's modules."""
    code = function.__code__
    names = sorted({name for each in code_within(code) for name in each.co_names})
    read = {name: function.__globals__[name] for name in names if name in function.__globals__}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        try:
            read[name] = cell.cell_contents
        except ValueError:  # It hasn't been assigned yet.
            continue
    for name, module in list(read.items()):
        if isinstance(module, ModuleType) and not is_installed(module.__name__):
            read |= {f"{name}.{each}": vars(module)[each] for each in names if each in vars(module)}
    return read


def _is_users(value: type | FunctionType) -> bool:
    return not is_installed(value.__module__ or "__main__")


def _syntax_of(code: CodeType) -> object:
    """Return code's tree, the same under every Python; or its bytecode, for a lambda or without source."""
    try:
        (tree,) = ast.parse(textwrap.dedent(inspect.getsource(code))).body
    except (OSError, SyntaxError, ValueError):
        tree = None
    if isinstance(tree, ast.FunctionDef | ast.AsyncFunctionDef) and tree.name == code.co_name:
        return _plain([tree.args, tree.body[ast.get_docstring(tree) is not None :]])
    return [(each.co_code, each.co_names, list(map(_constant, each.co_consts))) for each in code_within(code)]


def _constant(value: object) -> object:
    if isinstance(value, CodeType):
        return None
    return sorted(map(repr, value)) if isinstance(value, frozenset) else value


def _plain(node: object) -> object:
    """Turn a syntax tree into lists, without empty fields, since newer Pythons have more of them."""
    if isinstance(node, ast.AST):
        fields = (pair for pair in ast.iter_fields(node) if pair[0] not in _IGNORED_SYNTAX)
        filled = ((name, _plain(value)) for name, value in fields if value not in (None, []))
        return [type(node).__name__, *filled]
    return list(map(_plain, node)) if isinstance(node, list) else node
