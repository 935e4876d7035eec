"""Stand-ins for the built-ins that Numba would compile from Python, with the meaning that it gives them."""

# mypy: allow-untyped-decorators

import operator
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core.registry import cpu_target
from numba.cpython.builtins import do_minmax
from numba.extending import lower_builtin

from pelton.kernels.compiler.lowering.registry import declare_types


def _least() -> None: ...
def _greatest() -> None: ...
def _integer() -> None: ...


REPLACEMENTS: dict[Any, Callable[[], None]] = {min: _least, max: _greatest, int: _integer}


def _type_extreme(*numbers: Any) -> Any:
    are_plain = len(numbers) > 1 and all(isinstance(each, types.Number | types.Boolean) for each in numbers)
    return cpu_target.typing_context.unify_types(*numbers)(*numbers) if are_plain else None


def _extreme(comparison: Any) -> Callable[..., Any]:
    return lambda context, builder, types, values: do_minmax(context, builder, types.args, values, comparison)


for _function, _comparison in ((_least, operator.lt), (_greatest, operator.gt)):
    declare_types(_function, _type_extreme)
    lower_builtin(_function, types.VarArg(types.Any))(_extreme(_comparison))

declare_types(_integer, lambda number: (number if isinstance(number, types.Integer) else types.int64)(number))


@lower_builtin(_integer, types.Any)
def _to_integer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return context.cast(builder, values[0], signature.args[0], signature.return_type)
