"""The progress bar."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

DELAY_SECONDS = 2.0
_TICK_SECONDS = 0.1
_FORMAT = "{percentage:3.0f}% [{bar:30}] {elapsed_s:.0f} s"
# Queries that run side by side, or one within another, would draw over each other.
_drawing = threading.Lock()


@contextmanager
def progress_bar(setting: str | bool, share_done: Callable[[], float]) -> Iterator[None]:
    """Draw a bar during the block, then wipe it. "auto" waits first, and needs a terminal or a notebook."""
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
    if (delay and has_ended.wait(delay)) or not _drawing.acquire(blocking=False):
        return
    try:
        from tqdm import tqdm

        class Bar(tqdm):  # type: ignore[misc]
            # By default tqdm starts a thread of its own, and makes a lock that processes share.
            monitor_interval, _lock = 0, threading.RLock()

        layout = {"bar_format": _FORMAT, "ascii": " #", "ncols": 80, "nrows": 24, "leave": False}
        with (
            suppress(OSError, ValueError),
            Bar(total=1, initial=min(share_done(), 0.99), file=stream, **layout) as bar,
        ):
            bar.start_t -= delay  # The seconds count from the query's start.
            while not has_ended.wait(_TICK_SECONDS):
                bar.n = min(max(bar.n, share_done()), 0.99)
                bar.refresh()
    finally:
        _drawing.release()
