"""Nested values as columns: a struct is a column for each field, and a list is ranges of one child column.

A map is a list of structs. Children may be lazy, so a part that nothing asks for is never read.
"""

from collections.abc import Callable, Sequence

from pelton.kernels.compiler.memory import U32, read_offset
from pelton.kernels.vectors.spans import Spans, add_up_ranges, offsets_for
from pelton.kernels.vectors.to_bytes import Writing, measure_elements, measure_items, to_bytes
from pelton.kernels.vectors.vector import AnyVector, DictionaryVector, NestedVector, Selection, Vector
from pelton.planner.types import SqlType


class _Columnar(NestedVector):
    _flat: Vector | None = None

    def flat(self) -> Vector:
        self._flat = self._flat or to_bytes(self)
        return self._flat


class StructVector(_Columnar):
    """Each of `fields` is NULL wherever the struct is. `valid` may be a function that finds the validity."""

    def __init__(
        self,
        type: SqlType,
        rows: int,
        fields: Sequence[AnyVector],
        valid: int | Callable[[], int] = 0,
        owner: object = None,
    ) -> None:
        super().__init__(type, rows, valid, owner)
        self.fields = fields

    def slice(self, start: int, rows: int) -> "StructVector":
        fields = [field.slice(start, rows) for field in self.fields]
        return StructVector(self.type, rows, fields, lambda: self.valid and self.valid + start, self)

    def gather(self, selection: Selection) -> "StructVector":
        fields = [DictionaryVector(field, selection) for field in self.fields]
        return StructVector(
            self.type, selection.rows, fields, lambda: self.valid and selection.gather(1, self.valid)
        )

    def measure(self, sizes: int) -> Writing:
        writings = [measure_items(field, sizes) for field in self.fields]
        return lambda places: [write(places) for write in writings]


class ListVector(_Columnar):
    """Row r has the `child` rows from `starts[r]` up to `ends[r]`, which are 32 bits each. A NULL has none.

    Ranges may overlap or leave gaps, so that taking rows or slices of lists never touches their elements.
    `items` counts the child's rows.
    """

    def __init__(
        self,
        type: SqlType,
        rows: int,
        starts: int,
        ends: int,
        items: int,
        child: AnyVector,
        valid: int = 0,
        owner: object = None,
    ) -> None:
        super().__init__(type, rows, valid, owner)
        self.starts, self.ends, self.items, self.child = starts, ends, items, child
        self._packed: tuple[Spans, AnyVector] | None = None

    @staticmethod
    def of_offsets(
        type: SqlType,
        rows: int,
        offsets: int,
        items: int,
        child: AnyVector,
        valid: int = 0,
        owner: object = None,
    ) -> "ListVector":
        """Lists that lie side by side, as in Arrow."""
        return ListVector(type, rows, offsets, offsets + U32.width, items, child, valid, owner)

    def holding(self, type: SqlType, spans: Spans, child: AnyVector) -> "ListVector":
        """Other lists, which are NULL where these are."""
        return ListVector.of_offsets(type, self.rows, spans.offsets, spans.items, child, self.valid, self)

    def within(self, type: SqlType, starts: int, ends: int, child: AnyVector | None = None) -> "ListVector":
        """Other ranges of the child, or of another that is as long. They are NULL where these lists are."""
        return ListVector(type, self.rows, starts, ends, self.items, child or self.child, self.valid, self)

    def slice(self, start: int, rows: int) -> "ListVector":
        starts, ends = self.starts + U32.width * start, self.ends + U32.width * start
        valid = self.valid and self.valid + start
        return ListVector(self.type, rows, starts, ends, self.items, self.child, valid, self)

    def gather(self, selection: Selection) -> "ListVector":
        starts, ends = selection.gather(U32.width, self.starts), selection.gather(U32.width, self.ends)
        valid = self.valid and selection.gather(1, self.valid)
        return ListVector(self.type, selection.rows, starts, ends, self.items, self.child, valid)

    def spans(self) -> Spans:
        """The spans of the elements, if they lay side by side."""
        if self._packed:
            return self._packed[0]
        if self.ends == self.starts + U32.width and read_offset(self.starts) == 0:
            return Spans(self.starts, self.rows, read_offset(self.starts, self.rows))
        offsets = offsets_for(self.rows)
        return Spans.counted(offsets, self.rows, add_up_ranges(self.starts, self.ends, self.rows, offsets))

    def packed(self) -> tuple[Spans, AnyVector]:
        """The elements of each row in turn and no others, with their spans, which this vector may hold."""
        if not self._packed:
            spans, child = self.spans(), self.child
            if self.ends != self.starts + U32.width:
                child = DictionaryVector(child, spans.places(self.starts, 1))
            elif spans.items < self.items:
                child = child.slice(read_offset(self.starts), spans.items)
            self._packed = spans, child
        return self._packed

    def compact(self) -> "ListVector":
        """The same lists over a child that is no longer than it need be, for a kernel that takes it flat."""
        return self.holding(self.type, *self.packed()) if self.spans().items < self.items else self

    def measure(self, sizes: int) -> Writing:
        write = measure_elements(*self.packed(), sizes)
        return lambda places: (write(places), self)
