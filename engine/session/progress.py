"""The progress bar."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

DELAY_SECONDS = 2.0
_TICK_SECONDS = 0.1
_CELLS = 30
# Queries that run side by side, or one within another, would draw over each other.
_drawing = threading.Lock()


@contextmanager
def progress_bar(setting: str | bool, share_done: Callable[[], float]) -> Iterator[None]:
    """With "auto" it waits, and needs a terminal or a notebook. It leaves nothing behind."""
    stream = _stream(setting)
    if stream is None:
        yield
        return
    has_ended = threading.Event()
    delay = DELAY_SECONDS if setting == "auto" else 0
    thread = threading.Thread(target=_draw, args=(stream, delay, share_done, has_ended), daemon=True)
    thread.start()
    try:
        yield
    finally:
        has_ended.set()
        thread.join()


def _stream(setting: str | bool) -> TextIO | None:
    if not setting:
        return None
    if type(sys.stdout).__module__.startswith("ipykernel"):
        return sys.stdout  # Standard error would be shown in red.
    with suppress(AttributeError, ValueError):
        if setting is True or sys.stderr.isatty():
            return sys.stderr
    return None


def _draw(stream: TextIO, delay: float, share_done: Callable[[], float], has_ended: threading.Event) -> None:
    started, share = time.monotonic(), 0.0
    if (delay and has_ended.wait(delay)) or not _drawing.acquire(blocking=False):
        return
    try:
        with suppress(OSError, ValueError):
            while True:
                share = min(max(share, share_done()), 0.99)
                line = (
                    f"{share:4.0%} [{'#' * int(share * _CELLS):{_CELLS}}] {time.monotonic() - started:.0f} s"
                )
                print("\r" + line, end="", file=stream, flush=True)
                if has_ended.wait(_TICK_SECONDS):
                    break
            print(f"\r{' ' * len(line)}\r", end="", file=stream, flush=True)
    finally:
        _drawing.release()
