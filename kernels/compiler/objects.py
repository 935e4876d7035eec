"""Reads the symbol table of a 64-bit, little-endian ELF or Mach-O object."""

import struct
from collections.abc import Iterator

_ELF_MAGIC = b"\x7fELF"
# Where the sections' headers are and how many; a section's kind, offset, size and link; a name and a section.
_ELF_HEADER, _ELF_SECTION, _ELF_SYMBOL = map(struct.Struct, ("<40xQ12xH2x", "<4xI16xQQI20x", "<I2xH16x"))
_ELF_SYMBOL_TABLE = 2
# How many commands follow; a command's kind and size; where the symbols are, how many, and where the names.
_MACH_HEADER, _MACH_COMMAND, _MACH_TABLE = map(struct.Struct, ("<16xI12x", "<II", "<8xIII"))
_MACH_SYMBOL, _MACH_SYMBOL_TABLE = struct.Struct("<IxB10x"), 2


def undefined_symbols(code: bytes) -> list[str]:
    """The names that an object uses and doesn't define, as it spells them."""
    symbols = _elf_symbols(code) if code.startswith(_ELF_MAGIC) else _mach_symbols(code)
    names = [code[start : code.index(0, start)].decode() for start, section in symbols if not section]
    return [name for name in names if name]


def _elf_symbols(code: bytes) -> Iterator[tuple[int, int]]:
    """Where each symbol's name starts, and the number of its section, which is 0 if it has none."""
    first, count = _ELF_HEADER.unpack_from(code)
    sections = list(_ELF_SECTION.iter_unpack(code[first : first + count * _ELF_SECTION.size]))
    for kind, start, size, link in sections:
        if kind == _ELF_SYMBOL_TABLE:
            for name, section in _ELF_SYMBOL.iter_unpack(code[start : start + size]):
                yield sections[link][1] + name, section


def _mach_symbols(code: bytes) -> Iterator[tuple[int, int]]:
    place = _MACH_HEADER.size
    for _ in range(*_MACH_HEADER.unpack_from(code)):
        kind, size = _MACH_COMMAND.unpack_from(code, place)
        if kind == _MACH_SYMBOL_TABLE:
            start, count, names = _MACH_TABLE.unpack_from(code, place)
            for name, section in _MACH_SYMBOL.iter_unpack(code[start : start + count * _MACH_SYMBOL.size]):
                yield names + name, section
        place += size
