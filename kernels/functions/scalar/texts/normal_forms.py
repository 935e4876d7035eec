"""Unicode's normal forms. Only the texts that could change leave the kernels."""

from typing import Any

from pelton.kernels.compiler.memory import Text
from pelton.kernels.declarations.scalar import arrow, call, macro, native
from pelton.kernels.functions.scalar.constants import integer
from pelton.planner.logical.expressions import Case, Expr
from pelton.planner.types import BOOLEAN, VARCHAR

# The first bytes of the first character with an accent, and of the first that combines with another.
_FIRST_ACCENTED, _FIRST_COMBINING = 0xC3, 0xCC
_HANGUL_VOWEL = r"[\x{1160}-\x{11A7}]"


@macro("nfc_normalize", (VARCHAR,), examples={"nfc_normalize('ae' || chr(769) || 'z')": "aéz"})
def composed(text: Expr) -> Expr:
    """The text in Unicode's normal form C, where letters and their accents are one character if they can
    be."""
    return _unless_below(_FIRST_COMBINING, text, call(_composed, [text], VARCHAR))


@macro("strip_accents", (VARCHAR,), examples={"strip_accents('crème brûlée')": "creme brulee"})
def strip_accents(text: Expr) -> Expr:
    """The text without accents and other combining marks."""
    return _unless_below(_FIRST_ACCENTED, text, call(_stripped, [text], VARCHAR))


def _unless_below(byte: int, text: Expr, changed: Expr) -> Expr:
    return Case(((call(_reaches, [text, integer(byte)], BOOLEAN), changed),), text)


@native()
def _reaches(text: Text, byte: int) -> bool:
    greatest = 0
    for at in range(len(text)):
        greatest = max(greatest, text.data[at])
    return greatest >= byte


@arrow()
def _composed(texts: Any) -> Any:
    import unicodedata

    import pyarrow as pa

    # Arrow's own only decomposes. Nothing combines across a NUL, so one call serves all texts without one.
    parts = texts.fill_null("").to_pylist()
    whole = "\0".join(parts)
    if whole.count("\0") == len(parts) - 1:
        parts = unicodedata.normalize("NFC", whole).split("\0")
    else:
        parts = [unicodedata.normalize("NFC", part) for part in parts]
    return pa.array(parts, texts.type, mask=texts.is_null().to_numpy(zero_copy_only=False))


@arrow()
def _stripped(texts: Any) -> Any:
    import pyarrow.compute as pc

    stripped = pc.replace_substring_regex(pc.utf8_normalize(texts, "NFD"), r"\p{M}", "")
    has_hangul = pc.any(pc.match_substring_regex(stripped, _HANGUL_VOWEL)).as_py()
    return _composed(stripped) if has_hangul else stripped
