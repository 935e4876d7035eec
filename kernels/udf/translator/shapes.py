"""The Python values that a user's fields hold, and how each is stored between runs of rows.

A value's stored form is made of lists and tuples, as Python gets those of its shape's SQL `type`. Like the
drivers that call them, `restored` and `stored` are both translated and run.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from types import NoneType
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

    def __init__(self, type: SqlType, kind: Any, zero: Any, parts: Sequence["Shape"] = ()) -> None:
        self.type, self.kind, self.zero, self.parts = type, kind, zero, tuple(parts)
        self.is_mutable = bool(parts) and not issubclass(kind, tuple | frozenset | NoneType)
        self.holds_mutables: bool = any(part.is_mutable or part.holds_mutables for part in parts)

    def restored(self, stored: Any) -> Any:
        raise NotImplementedError

    def stored(self, value: Any, is_exact: bool) -> Any:
        """Raises unless it would be restored as it is. Without `is_exact`, an int may turn into a float."""
        raise NotImplementedError

    def members(self, value: Any) -> tuple[Iterable[Any], ...]:
        """For each of the `parts`, the values of that shape which this one holds."""
        return ()

    def new(self) -> Any:
        return self.restored(self.zero)

    def is_like(self, other: "Shape") -> bool:
        """Whether two shapes of one annotation restore the same values."""
        return self.kind is other.kind and all(
            a.is_like(b) for a, b in zip(self.parts, other.parts, strict=True)
        )

    def walk(self) -> Iterator["Shape"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def __str__(self) -> str:
        return class_name(self.kind) + f"[{', '.join(map(str, self.parts))}]" * bool(self.parts)


class Scalar(Shape):
    def __init__(self, type: SqlType, kind: Any, zero: Any) -> None:
        super().__init__(type, kind, zero)
        self.is_faithful = type in _FAITHFUL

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

    def __init__(self) -> None:
        super().__init__(types.VARCHAR, Decimal, "0")

    def restored(self, stored: Any) -> Any:
        return Decimal(stored)

    def stored(self, value: Any, is_exact: bool) -> Any:
        if value is None or (is_exact and type(value) is not Decimal):
            raise UnstorableError(value, self)
        return str(Decimal(value))


class Optional(Shape):
    def __init__(self, present: Shape) -> None:
        super().__init__(present.type, NoneType, None, [present])
        self.present = present

    def restored(self, stored: Any) -> Any:
        return None if stored is None else self.present.restored(stored)

    def stored(self, value: Any, is_exact: bool) -> Any:
        return None if value is None else self.present.stored(value, is_exact)

    def members(self, value: Any) -> tuple[Iterable[Any], ...]:
        return (() if value is None else (value,),)

    def __str__(self) -> str:
        return f"{self.present} | None"


class Row(Shape):
    """A tuple, or a named one, with a shape for each place."""

    def __init__(self, parts: Sequence[Shape], kind: Any = tuple) -> None:
        zero = tuple(part.zero for part in parts)
        super().__init__(struct_of(None, [part.type for part in parts]), kind, zero, parts)

    def restored(self, stored: Any) -> Any:
        values = each_restored(self.parts, stored)
        return values if self.kind is tuple else tuple.__new__(self.kind, values)

    def stored(self, value: Any, is_exact: bool) -> Any:
        if type(value) is not self.kind or len(value) != len(self.parts):
            raise UnstorableError(value, self)
        return each_stored(self.parts, value, is_exact)

    def members(self, value: Any) -> tuple[Iterable[Any], ...]:
        return each_alone(value)


class Record(Row):
    """A dataclass. It is restored without a call of its own code."""

    def __init__(self, kind: Any, names: Sequence[str], parts: Sequence[Shape]) -> None:
        super().__init__(parts, kind)
        self.names = tuple(names)

    def restored(self, stored: Any) -> Any:
        values, record = each_restored(self.parts, stored), object.__new__(self.kind)
        for name, value in zip(self.names, values, strict=True):
            object.__setattr__(record, name, value)
        return record

    def stored(self, value: Any, is_exact: bool) -> Any:
        if type(value) is not self.kind:
            raise UnstorableError(value, self)
        if stray := getattr(value, "__dict__", {}).keys() - self.names:
            raise UnstorableError(value, self, f"Its attribute {min(stray)} would be lost. Annotate that")
        return each_stored(self.parts, tuple([getattr(value, name) for name in self.names]), is_exact)

    def members(self, value: Any) -> tuple[Iterable[Any], ...]:
        return each_alone([getattr(value, name) for name in self.names])


class Collection(Shape):
    """A list, a set, a frozenset, or a tuple of any length."""

    def __init__(self, kind: Any, item: Shape) -> None:
        super().__init__(list_of(item.type), kind, (), [item])
        self.item = item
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

    def members(self, value: Any) -> tuple[Iterable[Any], ...]:
        return (value,)


class Queue(Shape):
    """A deque, which is stored with its `maxlen`."""

    def __init__(self, item: Shape) -> None:
        super().__init__(struct_of(None, [list_of(item.type), types.BIGINT]), deque, ((), None), [item])
        self.item = item

    def restored(self, stored: Any) -> Any:
        item, (items, most) = self.item, stored
        return deque([item.restored(each) for each in items], most)

    def stored(self, value: Any, is_exact: bool) -> Any:
        if type(value) is not deque:
            raise UnstorableError(value, self)
        item = self.item
        return [item.stored(each, is_exact) for each in value], value.maxlen

    def members(self, value: Any) -> tuple[Iterable[Any], ...]:
        return (value,)


class Table(Shape):
    """A dict of any of the standard classes, stored as its pairs in order. A defaultdict has a `factory`."""

    def __init__(self, kind: Any, key: Shape, value: Shape, factory: Callable[[], Any] | None) -> None:
        super().__init__(list_of(struct_of(None, [key.type, value.type])), kind, (), [key, value])
        self.key, self.value, self.factory = key, value, factory

    def restored(self, stored: Any) -> Any:
        keys, values = self.key, self.value
        table = defaultdict(self.factory) if self.kind is defaultdict else self.kind()
        for key, value in stored:
            table[keys.restored(key)] = values.restored(value)
        return table

    def stored(self, value: Any, is_exact: bool) -> Any:
        if type(value) is not self.kind:
            raise UnstorableError(value, self)
        if self.kind is defaultdict and not are_alike(factory_of(value), self.factory):
            raise UnstorableError(value, self, "Its default_factory must stay the one that it started with")
        keys, values = self.key, self.value
        return [(keys.stored(key, is_exact), values.stored(each, is_exact)) for key, each in value.items()]

    def members(self, value: Any) -> tuple[Iterable[Any], ...]:
        return value.keys(), value.values()

    def is_like(self, other: Any) -> bool:
        return super().is_like(other) and are_alike(self.factory, other.factory)


def may_share(shape: Shape) -> bool:
    """Whether a value of this shape could hold one list, say, in two places."""
    mutables = [part.kind for part in shape.walk() if part.is_mutable]
    is_repeated = any(isinstance(p, Collection | Queue | Table) and p.holds_mutables for p in shape.walk())
    return is_repeated or len(set(mutables)) < len(mutables)


def check_unshared(shape: Shape, value: Any, seen: set[int]) -> None:
    """Refuse a container that is held in two places, since it would come back as two."""
    if shape.is_mutable and (place := identity(value)):
        if place in seen:
            raise UnstorableError(value, shape, "It is held in two places, which would part. Copy it")
        seen.add(place)
    if shape.holds_mutables:
        _check_members(shape.parts, shape.members(value), seen)


def _check_members(shapes: tuple[Shape, ...], members: tuple[Iterable[Any], ...], seen: set[int]) -> None:
    if shapes:
        if shapes[0].is_mutable or shapes[0].holds_mutables:
            for member in members[0]:
                check_unshared(shapes[0], member, seen)
        _check_members(shapes[1:], members[1:], seen)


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


def each_alone(values: Iterable[Any]) -> tuple[Iterable[Any], ...]:
    return tuple(zip(values))


def factory_of(table: Any) -> Any:
    return table.default_factory


def identity(container: object) -> int:
    return id(container)
