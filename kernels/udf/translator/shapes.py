"""The Python values that a user's fields hold, and how each is stored between runs of rows.

A value's stored form is made of lists and tuples, as Python gets those of its shape's SQL `type`. Like the
drivers that call them, `restored` and `stored` are both translated and run.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any

from pelton.kernels.udf.wording import class_name, with_article
from pelton.planner import types
from pelton.planner.types import SqlType
from pelton.planner.types.nested_types import list_of, struct_of

# The values of these types come back from storage as they went in, if they were of that class.
_FAITHFUL = (
    types.BOOLEAN,
    types.BIGINT,
    types.DOUBLE,
    types.VARCHAR,
    types.BLOB,
    types.DATE,
    types.TIMESTAMP,
)


class UnstorableError(TypeError):
    """A value would not come back from storage as what it is."""

    def __init__(self, value: object, shape: "Shape", remedy: str = "Convert it, or declare that") -> None:
        super().__init__(f"a field holds {with_article(type(value))} where {shape} is kept. {remedy}")


class Shape:
    """`zero` is the stored form of what a field starts as. `kind` is the class of its values."""

    type: SqlType
    kind: Any
    zero: Any
    parts: tuple["Shape", ...] = ()
    is_mutable = False

    def restored(self, stored: Any) -> Any:
        raise NotImplementedError

    def stored(self, value: Any, is_exact: bool) -> Any:
        """Raises unless it would be restored as it is. Without `is_exact`, an int may turn into a float."""
        raise NotImplementedError

    def members(self, value: Any) -> Iterable[Iterable[Any]]:
        """For each of the `parts`, the values of that shape which this one holds."""
        return ()

    def new(self) -> Any:
        return self.restored(self.zero)

    def walk(self) -> Iterator["Shape"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def __str__(self) -> str:
        return class_name(self.kind) + f"[{', '.join(map(str, self.parts))}]" * bool(self.parts)


class Scalar(Shape):
    def __init__(self, type: SqlType, kind: Any, zero: Any) -> None:
        self.type, self.kind, self.zero, self.is_faithful = type, kind, zero, type in _FAITHFUL

    def restored(self, stored: Any) -> Any:
        if stored is None:
            raise UnstorableError(stored, self)
        return stored

    def stored(self, value: Any, is_exact: bool) -> Any:
        if value is None:
            raise UnstorableError(value, self, "Add `| None` to its annotation")
        if is_exact and not (self.is_faithful and type(value) is self.kind):
            raise UnstorableError(value, self)
        return value


class AnyDecimal(Shape):
    """It is stored as text, to lose no digit."""

    type, kind, zero = types.VARCHAR, Decimal, "0"

    def restored(self, stored: Any) -> Any:
        return Decimal(stored)

    def stored(self, value: Any, is_exact: bool) -> Any:
        if value is None or (is_exact and type(value) is not Decimal):
            raise UnstorableError(value, self)
        return str(Decimal(value))


class Optional(Shape):
    zero = None

    def __init__(self, present: Shape) -> None:
        self.type, self.kind, self.present, self.parts = present.type, present.kind, present, (present,)

    def restored(self, stored: Any) -> Any:
        return None if stored is None else self.present.restored(stored)

    def stored(self, value: Any, is_exact: bool) -> Any:
        return None if value is None else self.present.stored(value, is_exact)

    def members(self, value: Any) -> Iterable[Iterable[Any]]:
        return [[] if value is None else [value]]

    def __str__(self) -> str:
        return f"{self.present} | None"


class Row(Shape):
    """A tuple with a shape for each place."""

    kind: Any = tuple

    def __init__(self, parts: Sequence[Shape]) -> None:
        self.parts, self.zero = tuple(parts), tuple(part.zero for part in parts)
        self.type = struct_of(None, [part.type for part in parts])

    def restored(self, stored: Any) -> Any:
        return each_restored(self.parts, stored)

    def stored(self, value: Any, is_exact: bool) -> Any:
        if type(value) is not tuple or len(value) != len(self.parts):
            raise UnstorableError(value, self)
        return each_stored(self.parts, value, is_exact)

    def members(self, value: Any) -> Iterable[Iterable[Any]]:
        return zip(value)


class Record(Row):
    """A named tuple or a dataclass. It is restored without a call of its own code."""

    def __init__(self, kind: Any, names: Sequence[str], parts: Sequence[Shape]) -> None:
        super().__init__(parts)
        self.kind, self.names, self.is_mutable = kind, tuple(names), not issubclass(kind, tuple)

    def restored(self, stored: Any) -> Any:
        values = each_restored(self.parts, stored)
        if not self.is_mutable:
            return tuple.__new__(self.kind, values)
        record = object.__new__(self.kind)
        for name, value in zip(self.names, values, strict=True):
            object.__setattr__(record, name, value)
        return record

    def stored(self, value: Any, is_exact: bool) -> Any:
        if type(value) is not self.kind:
            raise UnstorableError(value, self)
        if stray := getattr(value, "__dict__", {}).keys() - self.names:
            raise UnstorableError(value, self, f"Its attribute {min(stray)} would be lost. Annotate that")
        return each_stored(self.parts, tuple([getattr(value, name) for name in self.names]), is_exact)

    def members(self, value: Any) -> Iterable[Iterable[Any]]:
        return [[getattr(value, name)] for name in self.names]


class Collection(Shape):
    """A list, a set, a frozenset, or a tuple of any length."""

    def __init__(self, kind: Any, item: Shape) -> None:
        self.type, self.kind, self.item, self.parts, self.zero = list_of(item.type), kind, item, (item,), []
        self.is_mutable = kind not in (tuple, frozenset)
        # A set's own order differs from one process to the next.
        is_plain = all(type(part) in (Scalar, Row) for part in item.walk())
        self.is_sorted = kind in (set, frozenset) and is_plain

    def restored(self, stored: Any) -> Any:
        item = self.item
        items = [item.restored(each) for each in stored]
        return items if self.kind is list else self.kind(items)

    def stored(self, value: Any, is_exact: bool) -> Any:
        if type(value) is not self.kind:
            raise UnstorableError(value, self)
        item = self.item
        return [item.stored(each, is_exact) for each in (sorted(value) if self.is_sorted else value)]

    def members(self, value: Any) -> Iterable[Iterable[Any]]:
        return [value]


class Queue(Shape):
    """A deque, which is stored with its `maxlen`."""

    kind, is_mutable = deque, True

    def __init__(self, item: Shape) -> None:
        self.item, self.parts, self.zero = item, (item,), ([], None)
        self.type = struct_of(None, [list_of(item.type), types.BIGINT])

    def restored(self, stored: Any) -> Any:
        item, (items, most) = self.item, stored
        return deque([item.restored(each) for each in items], most)

    def stored(self, value: Any, is_exact: bool) -> Any:
        if type(value) is not deque:
            raise UnstorableError(value, self)
        item = self.item
        return [item.stored(each, is_exact) for each in value], value.maxlen

    def members(self, value: Any) -> Iterable[Iterable[Any]]:
        return [value]


class Table(Shape):
    """A dict of any of the standard classes, stored as its pairs in order. A defaultdict has a `factory`."""

    is_mutable = True

    def __init__(self, kind: Any, key: Shape, value: Shape, factory: Callable[[], Any] | None) -> None:
        self.kind, self.key, self.value, self.factory = kind, key, value, factory
        self.type, self.parts, self.zero = list_of(struct_of(None, [key.type, value.type])), (key, value), []

    def restored(self, stored: Any) -> Any:
        keys, values = self.key, self.value
        table = defaultdict(self.factory) if self.kind is defaultdict else self.kind()
        for key, value in stored:
            table[keys.restored(key)] = values.restored(value)
        return table

    def stored(self, value: Any, is_exact: bool) -> Any:
        if type(value) is not self.kind:
            raise UnstorableError(value, self)
        if self.kind is defaultdict and not are_alike(value.default_factory, self.factory):
            raise UnstorableError(value, self, "Its default_factory must stay the one that it started with")
        keys, values = self.key, self.value
        return [(keys.stored(key, is_exact), values.stored(each, is_exact)) for key, each in value.items()]

    def members(self, value: Any) -> Iterable[Iterable[Any]]:
        return value.keys(), value.values()


def may_share(shape: Shape) -> bool:
    """Whether a value of this shape could hold one list, say, in two places."""
    mutables = [part.kind for part in shape.walk() if part.is_mutable]
    holders = [part for part in shape.walk() if isinstance(part, Collection | Queue | Table)]
    is_repeated = any(each.is_mutable for own in holders for part in own.parts for each in part.walk())
    return is_repeated or len(set(mutables)) < len(mutables)


# The translator has rules for the rest.


def each_restored(shapes: tuple[Shape, ...], stored: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple([shape.restored(each) for shape, each in zip(shapes, stored, strict=True)])


def each_stored(shapes: tuple[Shape, ...], values: tuple[Any, ...], is_exact: bool) -> tuple[Any, ...]:
    return tuple([shape.stored(each, is_exact) for shape, each in zip(shapes, values, strict=True)])


def are_alike(one: Any, other: Any) -> bool:
    """Whether two factories are one, or were made by one `lambda` that closes over nothing."""
    if one == other:
        return True
    code = getattr(one, "__code__", None)
    is_plain = code and not code.co_freevars and not code.co_argcount
    return bool(is_plain and code == getattr(other, "__code__", None))


def check_unshared(shape: Shape, value: Any) -> None:
    """Refuse a container that is held in two places, since it would come back as two."""
    seen: set[int] = set()
    pending: list[tuple[Shape, Iterable[Any]]] = [(shape, [value])]
    while pending:
        own, values = pending.pop()
        for each in values if any(part.is_mutable for part in own.walk()) else ():
            if own.is_mutable and id(each) in seen:
                raise UnstorableError(each, own, "It is held in two places, which would part. Copy it")
            seen.update([id(each)] * own.is_mutable)
            pending += zip(own.parts, own.members(each), strict=True)
