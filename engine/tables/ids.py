"""Row ids and positions, between NumPy's arrays and vectors."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from pelton.kernels.compiler.memory import window
from pelton.kernels.libraries import np
from pelton.kernels.vectors.buffers import HeapBuffer
from pelton.kernels.vectors.vector import AnyVector, Selection, Vector
from pelton.planner.errors import InternalException
from pelton.planner.types import BIGINT, UINTEGER, SqlType

if TYPE_CHECKING:
    Ids = np.ndarray[Any, np.dtype[np.int64]]
    Mask = np.ndarray[Any, np.dtype[np.bool_]]
else:
    Ids = Mask = Any


def no_ids() -> Ids:
    return np.zeros(0, np.int64)


def viewed(vector: Vector) -> Ids:
    """BIGINTs or UINTEGERs in place, for as long as the caller holds `vector`."""
    return np.frombuffer(window(vector.data, vector.type.width * vector.rows), _dtype(vector.type))


def numbers_in(column: AnyVector) -> Ids:
    vector = column.flat()
    return viewed(vector).astype(np.int64)


def listed(selection: Selection) -> Ids:
    return numbers_in(Vector(UINTEGER, selection.rows, selection.data))


def vector_from(numbers: Ids, type: SqlType = BIGINT) -> Vector:
    vector = Vector(type, len(numbers), HeapBuffer.of(type.width * len(numbers)))
    viewed(vector)[:] = numbers
    return vector


def selection_of(positions: Ids) -> Selection:
    return Selection(vector_from(positions, UINTEGER).data, len(positions))


def joined(parts: list[Ids]) -> Ids:
    return parts[0] if len(parts) == 1 else np.concatenate([no_ids(), *parts])


def union(ours: Ids, theirs: Ids) -> Ids:
    """Merge two ascending lists, in time that is only linear in the first."""
    if not len(ours):
        return theirs
    places = np.searchsorted(ours, theirs)
    is_new = ours.take(places, mode="clip") != theirs
    return np.insert(ours, places[is_new], theirs[is_new])


def firsts_of_runs(ascending: Ids, previous: int = -1) -> Mask:
    """Mark each id that differs from the one before it, which for the first is `previous`."""
    steps = ascending - np.concatenate([(previous,), ascending])[:-1]
    if np.count_nonzero(steps < 0):
        raise InternalException("The rows of a change are out of order")
    is_first: Mask = steps > 0
    return is_first


def _dtype(type: SqlType) -> Any:
    return np.uint32 if type is UINTEGER else np.int64
