"""Memory that processes share, and views of files."""

import msvcrt
import os
import sys
import weakref

from pelton.platform.windows import api

assert sys.platform == "win32"

_PAGE_READONLY, _PAGE_READWRITE = 2, 4
_MAP_WRITE, _MAP_READ = 2, 4
_MEM_RESET = 0x80000
_FIRST_SEGMENT_BYTES = 16 << 20

# A descriptor of each mapped file, by the view's address. A temporary file is deleted when its last closes.
_mapped_files: dict[int, int] = {}


class SharedMemory:
    """A section of the paging file for each segment, named by the `key` and its offset.

    A section goes with the last process that holds it. All of it counts against the system's commit limit
    from the start, so segments begin small and double.
    """

    def __init__(self, key: str = "") -> None:
        self.key, self._size = key or f"pelton-{os.urandom(16).hex()}", 0
        self._sections: list[int] = []
        self._views: list[int] = []
        weakref.finalize(self, _release, self._sections, self._views).atexit = False

    def grow(self, size: int, step: int) -> tuple[int, int]:
        start, step = self._size, min(step, max(self._size, _FIRST_SEGMENT_BYTES))
        size = -(-size // step) * step
        self._size += size  # First, so that after an interrupt no name is used twice.
        halves = divmod(size, 1 << 32)
        self._sections.append(
            api.CreateFileMapping(api.INVALID_HANDLE, None, _PAGE_READWRITE, *halves, self._name(start))
        )
        return start, size

    def map(self, offset: int, size: int, alignment: int) -> int:
        self._views.append(address := _view(api.OpenFileMapping(_MAP_WRITE, False, self._name(offset)), size))
        return address

    def give_back(self, offset: int, address: int, size: int) -> None:
        """The pages are dropped and never paged out, but a section's commit charge can't shrink."""
        api.VirtualAlloc(address, size, _MEM_RESET, _PAGE_READWRITE)
        let_go(address, size)

    def _name(self, offset: int) -> str:
        return f"Local\\{self.key}-{offset}"


def use_huge_page(address: int, size: int) -> bool:
    """Large pages need a privilege that users lack."""
    return False


def map_file(descriptor: int, size: int, *, is_writable: bool) -> int:
    protection, access = (_PAGE_READWRITE, _MAP_WRITE) if is_writable else (_PAGE_READONLY, _MAP_READ)
    section = api.CreateFileMapping(msvcrt.get_osfhandle(descriptor), None, protection, 0, 0, None)
    address = _view(section, size, access)
    _mapped_files[address] = os.dup(descriptor)
    return address


def unmap_file(address: int, size: int) -> None:
    descriptor = _mapped_files.pop(address)
    api.UnmapViewOfFile(address)
    os.close(descriptor)


def let_go(address: int, size: int) -> None:
    # To unlock pages that aren't locked takes them out of the working set.
    api.VirtualUnlock(address, size)


def _view(section: int, size: int, access: int = _MAP_WRITE) -> int:
    """Map a section and close its handle. The view keeps it."""
    try:
        return int(api.MapViewOfFile(section, access, 0, 0, size))
    finally:
        api.CloseHandle(section)


def _release(sections: list[int], views: list[int]) -> None:
    for view in views:
        api.UnmapViewOfFile(view)
    for section in sections:
        api.CloseHandle(section)
