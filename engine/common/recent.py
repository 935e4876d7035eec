"""What was made of the latest SQL texts, for when one comes again. It is never any rows."""

import threading
from typing import Generic, TypeVar

Chunk = TypeVar("Chunk")

_MOST_TEXTS, _LONGEST_TEXT = 64, 1 << 14


class Recent(Generic[Chunk]):
    def __init__(self) -> None:
        self._kept: dict[str, Chunk] = {}
        self._lock = threading.RLock()

    def get(self, text: str) -> Chunk | None:
        return self._kept.get(text)

    def put(self, text: str, kept: Chunk) -> None:
        """Remember what was made of a text. The entry that was put longest ago makes room."""
        if len(text) <= _LONGEST_TEXT:
            with self._lock:
                self._kept.pop(text, None)
                self._kept[text] = kept
                if len(self._kept) > _MOST_TEXTS:
                    del self._kept[next(iter(self._kept))]
