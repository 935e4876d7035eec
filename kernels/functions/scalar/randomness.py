"""Random numbers and UUIDs."""

import time
from typing import Any

from pelton.kernels.compiler.primitives import narrow, shift_right, wide
from pelton.kernels.declarations.scalar import arrow, call, macro, native
from pelton.kernels.functions import clock, draws
from pelton.kernels.functions.scalar.casts.scanning import ZERO
from pelton.kernels.functions.scalar.casts.writing import LOWER_A, digit_of
from pelton.kernels.functions.scalar.constants import integer
from pelton.kernels.functions.scalar.times.calendar import MILLISECOND
from pelton.planner.logical.expressions import Case, Expr, IsNull, Literal
from pelton.planner.types import BIGINT, DOUBLE, NULL, TIMESTAMPTZ, UINTEGER, UUID

_SAMPLE = "UUID '019482e4-1441-7aad-8127-eec99573b0a0'"
_TOP_BIT = -(1 << 63)


@macro("random", (), examples={"random() < 1": True})
def random() -> Expr:
    """A random number from 0 up to 1."""
    return call(_fraction, [_random_word()], DOUBLE)


@macro("setseed", (DOUBLE,), examples={"setseed(0.5) IS NULL": True})
def set_seed(seed: Expr) -> Expr:
    """Seeds the session's later `random()`, UUIDs and samples, with a number from -1 to 1. Gives NULL."""
    checked, session, nothing = call(_checked_seed, [seed], DOUBLE), _session_draws(), Literal(None, NULL)
    return Case(((IsNull(session.seeding(checked) if session else checked), nothing),), nothing)


@macro("uuid gen_random_uuid uuidv4", (), examples={"uuid_extract_version(uuid())": 4})
def random_uuid() -> Expr:
    """A random UUID."""
    return call(_uuid, [_random_word(), _random_word(), integer(4)], UUID)


@macro("uuidv7", (), examples={"uuid_extract_version(uuidv7())": 7})
def timed_uuid() -> Expr:
    """A UUID that starts with the time, and is otherwise random."""
    return call(_uuid, [call(_timed, [_random_word()], BIGINT), _random_word(), integer(7)], UUID)


@native("uuid_extract_version", ((UUID,), UINTEGER), examples={f"uuid_extract_version({_SAMPLE})": 7})
def uuid_version(uuid: int) -> int:
    """The version of a UUID. As in DuckDB, the digits `a` to `f`, which no version has, give 49 to 54."""
    return digit_of(narrow(uuid >> 76) & 15, LOWER_A) - ZERO


@native(
    "uuid_extract_timestamp",
    ((UUID,), TIMESTAMPTZ),
    examples={f"epoch_ms(uuid_extract_timestamp({_SAMPLE}))": 1_737_362_773_057},
    fails="{0} is not a UUID of version 7, so it holds no time",
)
def uuid_time(uuid: int) -> tuple[int, bool]:
    """When a UUID of version 7 was made."""
    return shift_right(narrow(uuid >> 64) ^ _TOP_BIT, 16) * MILLISECOND, uuid_version(uuid) == 7


def _random_word() -> Expr:
    session = _session_draws()
    return (session and session.words()) or call(_random_words, [integer(0)], BIGINT)


def _session_draws() -> draws.Draws | None:
    clock.running().was_read = True  # The session may have a seed by the next run, so each binds anew.
    return draws.current.get()


@native(fails="setseed takes a seed from -1 to 1, not {0}")
def _checked_seed(seed: float) -> tuple[float, bool]:
    return seed, -1 <= seed <= 1


@arrow(volatile=True)
def _random_words(rows: Any) -> Any:
    """Draw a word for each row, freshly seeded, so that no two workers or batches repeat each other."""
    import numpy as np
    import pyarrow as pa

    words = np.random.PCG64().random_raw(len(rows))
    return pa.Array.from_buffers(pa.int64(), len(rows), [None, pa.py_buffer(words)])


@arrow(volatile=True)
def _timed(words: Any) -> Any:
    import pyarrow.compute as pc

    return pc.bit_wise_or(pc.bit_wise_and(words, 0xFFFF), time.time_ns() // 10**6 << 16)


@native()
def _fraction(word: int) -> float:
    return shift_right(word, 11) / (1 << 53)


@native()
def _uuid(high: int, low: int, version: int) -> int:
    marked = (high & ~0xF000 | version << 12) ^ _TOP_BIT
    return wide(marked) << 64 | wide(1) << 63 | shift_right(low, 2)
