"""Unicode's normal forms. A quick scan of their bytes spares most texts the work."""

from typing import Any

from pelton.kernels.compiler.memory import Text
from pelton.kernels.declarations.scalar import arrow, call, macro, native
from pelton.kernels.functions.scalar.constants import integer
from pelton.kernels.functions.scalar.texts.composing import in_form_c
from pelton.planner.logical.expressions import Case, Expr
from pelton.planner.types import BOOLEAN, VARCHAR

# The first bytes of the first character with an accent, and of the first that combines with another.
_FIRST_ACCENTED, _FIRST_COMBINING = 0xC3, 0xCC


@macro("nfc_normalize", (VARCHAR,), examples={"nfc_normalize('ae' || chr(769) || 'z')": "aéz"})
def composed(text: Expr) -> Expr:
    """The text in Unicode's normal form C, where letters and their accents are one character if they can
    be."""
    return _unless_below(_FIRST_COMBINING, text, in_form_c(text))


@macro("strip_accents", (VARCHAR,), examples={"strip_accents('crème brûlée')": "creme brulee"})
def strip_accents(text: Expr) -> Expr:
    """The text without accents and other combining marks."""
    # Hangul syllables come apart with the accents, and must be put together again.
    return _unless_below(_FIRST_ACCENTED, text, in_form_c(call(_stripped, [text], VARCHAR)))


def _unless_below(byte: int, text: Expr, changed: Expr) -> Expr:
    return Case(((call(_reaches, [text, integer(byte)], BOOLEAN), changed),), text)


@native()
def _reaches(text: Text, byte: int) -> bool:
    greatest = 0
    for at in range(len(text)):
        greatest = max(greatest, text.data[at])
    return greatest >= byte


@arrow()
def _stripped(texts: Any) -> Any:
    import pyarrow.compute as pc

    return pc.replace_substring_regex(pc.utf8_normalize(texts, "NFD"), r"\p{M}", "")
