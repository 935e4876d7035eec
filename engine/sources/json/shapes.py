"""Guesses the types of JSON values, as DuckDB does."""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from itertools import chain
from typing import Any

from pelton.kernels.text_files import kinds
from pelton.kernels.text_files.spellings import Spelling
from pelton.kernels.vectors.raw import vector_of
from pelton.kernels.vectors.vector import Vector
from pelton.planner import types
from pelton.planner.nested_types import list_of, map_of, struct_of
from pelton.planner.types import BIGINT_MAX, JSON, VARCHAR, SqlType
from pelton.sources.text.date_formats import may_be_a_date
from pelton.sources.text.guessing import MOMENTS, Evidence, given_moment, guessed_moment, is_moment
from pelton.sources.text.options import TextOptions

_MOST_STRUCT_FIELDS = 200
_FIRST_TEXTS = 16


class Seen:
    """The values that have been seen at one place. Those more than `depth` levels within stay JSON."""

    def __init__(self, depth: int) -> None:
        self.depth, self.classes = depth, set[type]()
        self._largest, self._dates = 0, set[str]()
        self.fields: dict[str, Seen] = {}
        self._elements: Seen | None = None
        self.evidence = Evidence(self._date_texts, every=sum(MOMENTS) | kinds.UUID)

    def add(self, values: Sequence[Any]) -> None:
        classes = set(map(type, values)) - {type(None)}
        self.classes |= classes
        if len(self.classes) > 1 or not classes:
            return
        present = [value for value in values if value is not None]
        if int in classes:
            self._largest = max(self._largest, max(present), ~min(present))
        elif str in classes:
            self._add_texts(list(dict.fromkeys(present)))
        elif list in classes and self.depth:
            self._elements = self._elements or Seen(self.depth - 1)
            self._elements.add(list(chain.from_iterable(present)))
        elif dict in classes and self.depth:
            self.add_members(present)

    def add_members(self, objects: Sequence[dict[str, Any]]) -> None:
        members: defaultdict[str, list[Any]] = defaultdict(list)
        for key, value in chain.from_iterable(map(dict.items, objects)):
            members[key].append(value)
        for key, values in members.items():
            if key not in self.fields:
                self.fields[key] = Seen(self.depth - 1)
            self.fields[key].add(values)

    def _add_texts(self, texts: Sequence[str]) -> None:
        for part in (texts[:_FIRST_TEXTS], texts[_FIRST_TEXTS:]):
            if part and self.evidence.every:
                self.evidence.add(vector_of(part, VARCHAR))
        if may_be_a_date(self.evidence.example) or self.evidence.example.isdecimal():
            self._dates.update(texts)

    def _date_texts(self) -> Iterator[Vector]:
        yield vector_of(list(self._dates or {self.evidence.example}), VARCHAR)

    def spelling(self, options: TextOptions, orders: Set[str], given: SqlType | None) -> Spelling:
        """Only a whole column's dates may be in another format than ISO 8601."""
        moment = None
        if is_moment(given) if given else self.classes == {str}:
            moment = given_moment(self.evidence, options, given) or guessed_moment(
                self.evidence, orders, given
            )
        return moment or Spelling(given or self.type(), is_guessed=given is None)

    def type(self) -> SqlType:
        if self.classes == {int} and self._largest < 10**types.MAX_DECIMAL_PRECISION:
            return types.BIGINT if self._largest <= BIGINT_MAX else types.HUGEINT
        if self.classes in ({float}, {int, float}):
            return types.DOUBLE
        if self.classes == {str}:
            guess = self.evidence.narrowest({**MOMENTS, kinds.UUID: types.UUID})
            return guess if guess and not self.evidence.marker else VARCHAR
        if self.classes == {list} and self._elements:
            return list_of(self._elements.type())
        if self.classes == {dict} and self.depth:
            return self._object_type()
        return types.BOOLEAN if self.classes == {bool} else JSON

    def _object_type(self) -> SqlType:
        """One with very many keys, or with keys that a struct can't have, is a map."""
        field_types = [seen.type() for seen in self.fields.values()]
        labels = {key.lower() for key in self.fields if key}
        if 0 < len(labels) == len(self.fields) <= _MOST_STRUCT_FIELDS:
            return struct_of(self.fields, field_types)
        return map_of(VARCHAR, field_types[0] if len(set(field_types)) == 1 else JSON)
