"""`WORD_LANES` unsigned 32-bit words in one value, which LLVM splits over the vector registers there are."""

# mypy: allow-subclassing-any, allow-untyped-decorators
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.typeconv import Conversion
from numba.extending import lower_cast, models, register_model

from pelton.kernels.compiler import primitives
from pelton.kernels.compiler.lowering.lanes import splat
from pelton.kernels.compiler.lowering.raw_memory import gives
from pelton.kernels.compiler.lowering.registry import HALF_WORD, call_external, load, lowers, store

_WORDS = ir.VectorType(HALF_WORD, primitives.WORD_LANES)


class WordsType(types.Type):
    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, types.Integer) else None


_words = WordsType("words")
register_model(WordsType)(lambda manager, type: models.PrimitiveModel(manager, type, _WORDS))


@lower_cast(types.Integer, WordsType)
@lower_cast(types.IntegerLiteral, WordsType)
def _in_every_lane(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    return splat(builder, builder.trunc(value, HALF_WORD), primitives.WORD_LANES)


def _all_words(*operands: Any) -> Any:
    return _words(*[_words] * len(operands)) if _words in operands else None


def _instruction(name: str) -> Callable[..., Any]:
    return lambda builder, signature, *values: getattr(builder, name)(*values)


for _name, _opcode in {"add": "add", "and": "and_", "or": "or_", "xor": "xor", "rshift": "lshr"}.items():
    lowers(getattr(operator, f"__{_name}__"), _all_words, WordsType, WordsType)(_instruction(_opcode))
lowers(operator.invert, _all_words, WordsType)(_instruction("not_"))


@lowers(primitives.rotate_words, _all_words)
def _rotate_words(builder: Any, signature: Any, words: Any, count: Any) -> Any:
    return call_external(builder, f"llvm.fshl.v{primitives.WORD_LANES}i32", _WORDS, words, words, count)


@lowers(primitives.load_words, gives(_words))
def _load_words(builder: Any, signature: Any, source: Any) -> Any:
    return load(builder, source, _WORDS)


@lowers(primitives.store_words, lambda target, words: types.none(target, _words))
def _store_words(builder: Any, signature: Any, target: Any, words: Any) -> None:
    store(builder, target, words)
