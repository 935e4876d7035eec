"""Draws from sequences for statements."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pyarrow as pa

from pelton.planner.errors import DataError, IntegrityError, ProgrammingError
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.logical.plan import Plan, Values
from pelton.planner.logical.statements import Change
from pelton.planner.types import BIGINT
from pelton.session.counters import Counter
from pelton.session.draws import serial_call
from pelton.session.names import Names
from pelton.session.session import Session
from pelton.session.transactions.entries import key_of
from pelton.tables.ids import Ids


def sequence_call(session: Session, function: str, name: str) -> Expr:
    counter = _counter(session.names, name)

    def nextval(rows: pa.Array) -> pa.Array:
        return _array(counter.values(counter.draw(len(rows))))

    def currval(rows: pa.Array) -> pa.Array:
        if (last := counter.last) is None:
            raise DataError(f'currval: the sequence "{counter.name}" has given no value yet')
        return _array(np.full(len(rows), last, np.int64))

    return serial_call(session.database, nextval if function == "nextval" else currval, Literal(0, BIGINT))


@contextmanager
def drawing(names: Names, change: Change) -> Iterator[Change]:
    """Fill in a change's `draws`. A bulk that fails is tried again in parts, and so gives its values back."""
    claims: list[tuple[Counter, range]] = []

    def filled(plan: Plan) -> Plan:
        if not isinstance(plan, Values):
            return plan.map_inputs(filled)
        count, counters = len(plan.rows), [_counter(names, name) for _, name in change.draws]
        if change.is_bulk and not all(counter.can_draw(count) for counter in counters):
            raise DataError("A sequence has too few values left for all the rows")
        claims.extend((counter, counter.draw(count)) for counter in counters)
        drawn = zip(
            *([Literal(n, BIGINT) for n in own.values(ordinals).tolist()] for own, ordinals in claims),
            strict=True,
        )
        pairs = zip(plan.rows, drawn, strict=True)
        return Values(plan.columns, tuple([row[: -len(claims)] + cells for row, cells in pairs]))

    try:
        yield replace(change, query=replace(change.query, plan=filled(change.query.plan)), draws=())
    except (DataError, IntegrityError):
        for counter, ordinals in claims if change.is_bulk else ():
            counter.give_back(ordinals)
        raise


def _counter(names: Names, name: str) -> Counter:
    key = key_of(name, "sequence")
    if not ((entry := names.around(key).get(key)) and entry.as_sequence):
        raise ProgrammingError(f'The sequence "{name}" was not found')
    return entry.as_sequence.counter


def _array(values: Ids) -> pa.Array:
    return pa.Array.from_buffers(pa.int64(), len(values), [None, pa.py_buffer(values)])
