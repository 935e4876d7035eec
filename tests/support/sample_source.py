"""A table written in Python, whose rows tell which process read them and which columns it asked for."""

import os

import pyarrow as pa
import pyarrow.compute as pc

import pelton


class Tickets(pelton.Source):
    schema = pa.schema(
        [pa.field("id", pa.int64(), nullable=False), ("asked", pa.string()), ("pid", pa.int32())]
    )

    def __init__(self, count=3, statistics=None):
        self.count, self._statistics = count, statistics

    def splits(self):
        return [{"first": 100 * n} for n in range(self.count)]

    def read(self, split, columns):
        for start in (split["first"], split["first"] + 50):
            values = {
                "id": range(start, start + 50),
                "asked": [",".join(columns)] * 50,
                "pid": [os.getpid()] * 50,
            }
            yield pa.record_batch(values, self.schema).select(list(reversed(columns)))

    def statistics(self):
        return self._statistics or super().statistics()


class Filtered(pelton.Source):
    """An Arrow table that leaves out all that its filter allows, with a split for each `part`."""

    def __init__(self, table):
        self.schema, self._table = table.schema, table

    def splits(self, filter):
        return self._table.filter(filter)["part"].unique().to_pylist()

    def read(self, split, columns, *, filter):
        yield self._table.filter(filter & (pc.field("part") == split)).select(columns)
