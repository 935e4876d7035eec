"""Draws from sequences for statements."""

import copy
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pyarrow as pa

from pelton.kernels.library import library
from pelton.planner.binder.statement.draws import drawn_placeholder
from pelton.planner.errors import CatalogException, DataError, IntegrityError, SequenceError
from pelton.planner.logical.expressions import Expr, Literal
from pelton.planner.logical.statements import Change
from pelton.planner.physical.generic import given_values
from pelton.planner.types import BIGINT
from pelton.session.counters import Counter
from pelton.session.draws import serial_call
from pelton.session.names import Names
from pelton.session.planning import PlanMemo
from pelton.session.session import Session
from pelton.session.transactions.entries import key_of
from pelton.tables.ids import Ids


def sequence_call(session: Session, function: str, name: str) -> Expr:
    counter = _counter(session.names, name)

    def nextval(rows: pa.Array) -> pa.Array:
        return _array(counter.values(counter.draw(len(rows))))

    def currval(rows: pa.Array) -> pa.Array:
        if (last := counter.last) is None:
            raise SequenceError(f'currval: the sequence "{counter.name}" has given no value yet')
        return _array(np.full(len(rows), last, np.int64))

    return serial_call(session.database, nextval if function == "nextval" else currval, Literal(0, BIGINT))


@contextmanager
def drawing(
    session: Session, change: Change, memo: PlanMemo | None
) -> Iterator[tuple[Change, PlanMemo | None]]:
    """Fill in a change's `draws`, and those of the plan that a template has made for its one row.

    A bulk that fails is tried again in parts, and so gives its values back.
    """
    counters = [_counter(session.names, name) for name in change.draws]
    claims: list[tuple[Counter, range]] = []
    columns: list[list[Literal]] = []

    def drawn(count: int) -> Iterable[tuple[Expr, ...]]:
        for counter in counters:
            if change.is_bulk and not counter.can_draw(count):
                raise SequenceError(f'The sequence "{counter.name}" has too few values left')
            claims.append((counter, ordinals := counter.draw(count)))
            values = counter.values(ordinals).tolist() if count > 1 else map(counter.value, ordinals)
            columns.append([Literal(value, BIGINT) for value in values])
        return zip(*columns, strict=True)

    try:
        filled, planned = change.with_drawn(drawn), None
        if memo and memo.plan and len(columns[0]) == 1:
            pairs = zip(change.draws, columns, strict=True)
            given = {drawn_placeholder(name).name: value for name, (value,) in pairs}
            planned = copy.copy(memo)
            planned.plan = replace(memo.plan, stages=given_values(memo.plan.stages, given, library()))
        yield filled, planned
    except (DataError, IntegrityError):
        for counter, ordinals in claims if change.is_bulk else ():
            counter.give_back(ordinals)
        raise


def _counter(names: Names, name: str) -> Counter:
    key = key_of(name, "sequence")
    if not ((entry := names.around(key).get(key)) and entry.as_sequence):
        raise CatalogException(f'The sequence "{name}" was not found')
    return entry.as_sequence.counter


def _array(values: Ids) -> pa.Array:
    return pa.Array.from_buffers(pa.int64(), len(values), [None, pa.py_buffer(values)])
