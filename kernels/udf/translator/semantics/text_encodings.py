"""`encode` and `decode`, in UTF-8, ASCII and Latin-1, and `bytes.hex`."""

import codecs
from typing import Any

from pelton.kernels.udf.runtime.texts import encodings
from pelton.kernels.udf.translator.builder import Builder
from pelton.kernels.udf.translator.semantics.arguments import named
from pelton.kernels.udf.translator.semantics.rules import Outcome, constant, delegated, rule, stand_in
from pelton.kernels.udf.translator.semantics.texts import spans, text_at
from pelton.kernels.udf.translator.values import Abstract, Known, UnsupportedError

_ENCODINGS = {"utf-8": encodings.UTF_8, "ascii": encodings.ASCII, "iso8859-1": encodings.LATIN_1}
_DIGIT_PAIRS = tuple(f"{byte:02x}" for byte in range(256))
_DEFAULTS: dict[str, Abstract] = {"encoding": Known("utf-8"), "errors": Known("strict")}


def _encoding(name: Any) -> int:
    try:
        return _ENCODINGS[codecs.lookup(name).name]
    except (LookupError, TypeError, ValueError):
        raise UnsupportedError("an encoding other than UTF-8, ASCII and Latin-1") from None


@rule([str.encode], str, ...)
@rule([bytes.decode], bytes, ...)
def _recode(
    builder: Builder, method: Any, text: Abstract, /, *given: Abstract, **keywords: Abstract
) -> Outcome:
    options = _DEFAULTS | named(tuple(_DEFAULTS), given, keywords)
    encoding = _encoding(constant(options["encoding"], "an encoding"))
    errors = constant(options["errors"], "a treatment of errors")
    if errors not in ("strict", "ignore", "replace"):
        raise UnsupportedError("errors other than strict, ignore and replace")
    is_encoding = method is str.encode
    if is_encoding and encoding == encodings.UTF_8:
        return text_at(builder, bytes, *spans(builder, text))
    recode = encodings.encoded if is_encoding else encodings.decoded
    start, size, is_clean = builder.checked_all(recode, *spans(builder, text), encoding, errors == "replace")
    if errors == "strict":
        builder.require(is_clean, UnicodeEncodeError if is_encoding else UnicodeDecodeError)
    return text_at(builder, bytes if is_encoding else str, start, size)


@stand_in(bytes.hex, bytes)
def _in_hexadecimal(content: bytes) -> str:
    return "".join(_DIGIT_PAIRS[byte] for byte in content)


@rule([bytes], str, ...)
@rule([str], bytes, ...)
def _construct(
    builder: Builder, kind: Any, text: Abstract, /, *given: Abstract, **keywords: Abstract
) -> Outcome:
    if not given and "encoding" not in keywords:
        return None
    return delegated(bytes.decode if kind is str else str.encode, text, *given, **keywords)
