"""Text values: a view's two words, and a pointer to the bytes wherever they are."""

# mypy: allow-subclassing-any, allow-untyped-decorators
from typing import Any

from numba import types
from numba.core.imputils import lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr

from pelton.kernels.compiler import primitives
from pelton.kernels.compiler.lowering.registry import (
    ADDRESS,
    DOUBLE_WORD,
    HALF_WORD,
    TEXT,
    WORD,
    PointerType,
    TextType,
    load,
    lowers,
    merged,
    moved,
    packed,
    store,
    text_type,
)
from pelton.kernels.compiler.memory import INLINE_BYTES, LEAST_PAGE_BYTES, U8

_MEMBERS = {"head": types.int64, "tail": types.int64, "data": PointerType(U8)}


def _length(builder: Any, head: Any) -> Any:
    return builder.and_(head, WORD(0xFFFFFFFF))


def _is_inline(builder: Any, length: Any) -> Any:
    return builder.icmp_unsigned("<=", length, WORD(INLINE_BYTES))


def read_view(builder: Any, view: Any) -> Any:
    head, tail = load(builder, view, WORD), load(builder, moved(builder, view, 8), WORD)
    inline = _is_inline(builder, _length(builder, head))
    data = builder.select(inline, moved(builder, view, 4), builder.inttoptr(tail, ADDRESS))
    return packed(builder, TEXT, head, tail, data)


def write_view(builder: Any, view: Any, text: Any) -> None:
    store(builder, view, builder.extract_value(text, 0))
    store(builder, moved(builder, view, 8), builder.extract_value(text, 1))


@infer_getattr
class TextMembers(AttributeTemplate):
    key = TextType

    def generic_resolve(self, text: TextType, name: str) -> Any:
        return _MEMBERS.get(name)


@lower_getattr_generic(TextType)
def _member(context: Any, builder: Any, type: Any, text: Any, name: str) -> Any:
    return builder.extract_value(text, list(_MEMBERS).index(name))


@lowers(len, lambda text: types.int64(text) if text == text_type else None, TextType)
def _len(builder: Any, signature: Any, text: Any) -> Any:
    return _length(builder, builder.extract_value(text, 0))


@lowers(primitives.empty_text, lambda: text_type())
def _empty_text(builder: Any, signature: Any) -> Any:
    return TEXT(None)


@lowers(primitives.make_text, lambda data, length: text_type(PointerType(U8), types.int64))
def _make_text(builder: Any, signature: Any, data: Any, length: Any) -> Any:
    inline = _is_inline(builder, length)
    kept = builder.select(inline, length, WORD(INLINE_BYTES))
    start = builder.ptrtoint(data, WORD)
    # One 16-byte load serves any length, unless it would touch a page that the text doesn't. Then the
    # load ends where the text does. An empty text may point anywhere, so it loads nothing.
    crosses = builder.icmp_unsigned(
        ">", builder.and_(start, WORD(LEAST_PAGE_BYTES - 1)), WORD(LEAST_PAGE_BYTES - 16)
    )
    entry = builder.block
    with builder.if_then(builder.icmp_unsigned("!=", length, WORD(0)), likely=True):
        with builder.if_else(crosses, likely=False) as (near_the_end, elsewhere):
            with near_the_end:
                back = builder.sub(WORD(16), kept)
                before = load(builder, moved(builder, data, builder.neg(back)), DOUBLE_WORD)
                shifted = builder.lshr(before, _bit_count(builder, back))
                backward = builder.block
            with elsewhere:
                ones = builder.sub(builder.shl(DOUBLE_WORD(1), _bit_count(builder, kept)), DOUBLE_WORD(1))
                masked = builder.and_(load(builder, data, DOUBLE_WORD), ones)
                forward = builder.block
        loaded = merged(builder, (shifted, backward), (masked, forward))
        loading = builder.block
    first_bytes = merged(builder, (DOUBLE_WORD(0), entry), (loaded, loading))
    prefix = builder.zext(builder.trunc(first_bytes, HALF_WORD), WORD)
    head = builder.or_(length, builder.shl(prefix, WORD(32)))
    rest = builder.trunc(builder.lshr(first_bytes, DOUBLE_WORD(32)), WORD)
    return packed(builder, TEXT, head, builder.select(inline, rest, start), data)


def _bit_count(builder: Any, byte_count: Any) -> Any:
    return builder.zext(builder.shl(byte_count, WORD(3)), DOUBLE_WORD)
