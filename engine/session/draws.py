"""A session's random numbers after `setseed`.

They must not depend on which worker has which rows. So they are drawn by functions with state, which the
calling process runs in the rows' order. Each written call has a stream of its own, so that the sizes of
batches don't matter either.
"""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import TYPE_CHECKING

from pelton.kernels.libraries import pa
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.types import BIGINT
from pelton.session.database import Database

if TYPE_CHECKING:
    from numpy.random import PCG64


class SeededDraws:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._seeds: PCG64 | None = None

    def seeding(self, seed: Expr) -> Expr:
        from numpy.random import PCG64

        # The statement's own random calls follow this one, and are bound before it has run.
        self._seeds = self._seeds or PCG64()

        def setseed(seeds: pa.Array) -> pa.Array:
            self._seeds = PCG64(int.from_bytes(struct.pack("d", seeds[-1].as_py() + 0.0)))
            return pa.nulls(len(seeds), pa.int64())

        return serial_call(self._database, setseed, seed)

    def words(self) -> Expr | None:
        if self._seeds is None:
            return None
        from numpy.random import PCG64

        stream = None

        def random(rows: pa.Array) -> pa.Array:
            nonlocal stream
            assert self._seeds
            stream = stream or PCG64(self._seeds.random_raw())
            return pa.Array.from_buffers(
                pa.int64(), len(rows), [None, pa.py_buffer(stream.random_raw(len(rows)))]
            )

        return serial_call(self._database, random, Literal(0, BIGINT))


def serial_call(database: Database, function: Callable[[pa.Array], pa.Array], argument: Expr) -> Expr:
    """Call a function of batches in the calling process, in the order of the rows. It gives BIGINTs."""
    from pelton.udf.annotations import Declared
    from pelton.udf.declarations import FunctionDeclaration
    from pelton.udf.options import Options
    from pelton.udf.signatures import CallSignature

    database.has_had_functions = True
    signature = CallSignature((Declared(argument.type, False),), 1, Declared(BIGINT, False))
    options = Options(vectorized=True, parallel=False)
    (overload,) = FunctionDeclaration(function.__name__, function, signature, options).bound().overloads
    return overload.build(argument)
