"""What readers see as one character, such as a letter with its accents or a flag; and Unicode's normal
forms."""

from typing import Any

from pelton.kernels.declarations.scalar import arrow, call, macro
from pelton.kernels.functions.scalar.constants import integer
from pelton.kernels.functions.scalar.per_row import per_row
from pelton.planner.logical.expressions import Expr
from pelton.planner.types import BIGINT, VARCHAR
from pelton.planner.types.nested_types import list_of

# The rules of Unicode's Annex 29, in the classes that RE2 has.
_EXTENDING = r"\p{M}\x{200C}\x{200D}\x{0E33}\x{0EB3}\x{FF9E}\x{FF9F}\x{1F3FB}-\x{1F3FF}\x{E0020}-\x{E007F}"
_FLAG, _PREPENDED = r"\x{1F1E6}-\x{1F1FF}", r"\x{0600}-\x{0605}\x{06DD}\x{070F}\x{08E2}\x{0D4E}"
_LEAD, _VOWEL, _TRAIL = r"\x{1100}-\x{115F}", r"\x{1160}-\x{11A7}", r"\x{11A8}-\x{11FF}"
_PICTURE = r"[\p{So}\x{1F000}-\x{1FAFF}\x{2194}\x{203C}\x{2049}]"
_LINKER = r"[\x{094D}\x{09CD}\x{0ACD}\x{0B4D}\x{0C4D}\x{0D4D}]"
_CONSONANT = r"[\x{915}-\x{939}\x{995}-\x{9B9}\x{A95}-\x{AB9}\x{B15}-\x{B39}\x{C15}-\x{C39}\x{D15}-\x{D3A}]"
_CORES = (
    f"[{_FLAG}]{{2}}",
    rf"[{_LEAD}]*[{_VOWEL}\x{{AC00}}-\x{{D7A3}}][{_VOWEL}]*[{_TRAIL}]*|[{_LEAD}]+|[{_TRAIL}]+",
    rf"{_PICTURE}(?:[{_EXTENDING}]*\x{{200D}}{_PICTURE})*",
    rf"{_CONSONANT}(?:\p{{Mn}}*{_LINKER}[\p{{Mn}}\x{{200D}}]*{_CONSONANT})*",
    r"[^\p{Cc}]",
)
_GRAPHEME = rf"\r\n|[\p{{Cc}}\p{{Zl}}\p{{Zp}}]|[{_PREPENDED}]*(?:{'|'.join(_CORES)})[{_EXTENDING}]*"
_JOINING = rf"[\r{_EXTENDING}{_FLAG}{_PREPENDED}{_LEAD}{_VOWEL}{_TRAIL}]"
_TEXT = ((VARCHAR,), VARCHAR)
_ACCENTED = "'ae' || chr(769) || 'z'"
_THE_REST = integer(1 << 32)


@arrow()
def _graphemes(texts: Any) -> Any:
    from pelton.kernels.functions.scalar.regexes.arrow_operations import extract_all

    return extract_all(texts, _GRAPHEME, 0, "")


def _split(text: Expr) -> Expr:
    return call(_graphemes, [text], list_of(VARCHAR))


@arrow("reverse", _TEXT, examples={"reverse('żółw')": "włóż"})
def reverse(texts: Any) -> Any:
    """The graphemes in reverse order."""
    import pyarrow as pa
    import pyarrow.compute as pc

    plainly = pc.utf8_reverse(texts)
    joins = pc.and_not(pc.match_substring_regex(texts, _JOINING), pc.string_is_ascii(texts))
    if not pc.any(joins).as_py():
        return plainly
    carefully = ["".join(reversed(graphemes)) for graphemes in _graphemes(texts.filter(joins)).to_pylist()]
    return pc.replace_with_mask(plainly, joins, pa.array(carefully, plainly.type))


@arrow("length_grapheme", ((VARCHAR,), BIGINT), examples={f"length_grapheme({_ACCENTED})": 3})
def grapheme_count(texts: Any) -> Any:
    """The number of graphemes."""
    return _graphemes(texts).value_lengths()


@macro("left_grapheme", (VARCHAR, BIGINT), examples={f"length(left_grapheme({_ACCENTED}, 2))": 3})
def first_graphemes(text: Expr, count: Expr) -> Expr:
    """As `left`, in graphemes."""
    return call(_first, [_split(text), count], VARCHAR)


@macro("right_grapheme", (VARCHAR, BIGINT), examples={f"length(right_grapheme({_ACCENTED}, 2))": 3})
def last_graphemes(text: Expr, count: Expr) -> Expr:
    """As `right`, in graphemes."""
    return call(_last, [_split(text), count], VARCHAR)


@macro(
    "substring_grapheme",
    (VARCHAR, BIGINT),
    (VARCHAR, BIGINT, BIGINT),
    examples={f"substring_grapheme({_ACCENTED}, 3)": "z"},
)
def some_graphemes(text: Expr, first: Expr, count: Expr = _THE_REST) -> Expr:
    """As `substring`, in graphemes."""
    return call(_some, [_split(text), first, count], VARCHAR)


@per_row()
def _first(graphemes: list[str], count: int) -> str:
    return "".join(graphemes[:count])


@per_row()
def _last(graphemes: list[str], count: int) -> str:
    return "".join(graphemes[-count:]) if count else ""


@per_row()
def _some(graphemes: list[str], first: int, count: int) -> str:
    one_end = first - 1 if first >= 0 else len(graphemes) + first
    start, end = sorted([max(one_end, 0), max(one_end + count, 0)])
    return "".join(graphemes[start:end])


@arrow("nfc_normalize", _TEXT, examples={f"nfc_normalize({_ACCENTED})": "aéz"})
def composed(texts: Any) -> Any:
    """The text in Unicode's normal form C, where letters and their accents are one character if they can
    be."""
    import unicodedata

    import pyarrow as pa

    # Arrow's own only decomposes.
    return pa.array([text and unicodedata.normalize("NFC", text) for text in texts.to_pylist()], texts.type)


@arrow("strip_accents", _TEXT, examples={"strip_accents('crème brûlée')": "creme brulee"})
def strip_accents(texts: Any) -> Any:
    """The text without accents and other combining marks."""
    import pyarrow.compute as pc

    stripped = pc.replace_substring_regex(pc.utf8_normalize(texts, "NFD"), r"\p{M}", "")
    has_hangul = pc.any(pc.match_substring_regex(stripped, f"[{_VOWEL}]")).as_py()
    return composed(stripped) if has_hangul else stripped
