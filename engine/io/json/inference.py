"""Guesses the types of JSON values, as DuckDB does."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from itertools import chain
from typing import Any

from pelton.io.text.date_formats import may_be_a_date
from pelton.io.text.guessing import MOMENTS, NUMBERS, Evidence, given_moment, guessed_moment, is_moment
from pelton.io.text.options import TextOptions
from pelton.kernels.formats.text import kinds
from pelton.kernels.formats.text.spellings import Spelling
from pelton.kernels.functions.scalar.casts.numbers import EXACT_IN_DOUBLE
from pelton.kernels.vectors.raw import vector_of
from pelton.kernels.vectors.vector import Vector
from pelton.planner import types
from pelton.planner.types import JSON, VARCHAR, Family, SqlType
from pelton.planner.types.nested_types import list_of, map_of, struct_of

_MOST_STRUCT_FIELDS = 200
_FIRST_TEXTS = 16
_LONG_REAL = re.compile(rb"\.(?<=\d{9}\.)")


class _LongReal(str):
    """A number with so many digits before its point that a double may not hold the rest."""


_NUMBERS = {int, float, _LongReal}


def has_long_reals(json: bytes) -> bool:
    return bool(_LONG_REAL.search(json))


def real_number(numeral: str) -> object:
    return _LongReal(numeral) if has_long_reals(numeral.encode()) else float(numeral)


class Seen:
    """The values that have been seen at one place. Those more than `depth` levels within stay JSON."""

    def __init__(self, depth: int) -> None:
        self.depth, self.classes = depth, set[type]()
        self._long_numbers = Evidence(tuple)
        self._dates = set[str]()
        self.fields: dict[str, Seen] = {}
        self._elements: Seen | None = None
        self.evidence = Evidence(self._date_texts, every=sum(MOMENTS) | kinds.UUID)

    def add(self, values: Sequence[Any]) -> None:
        classes = set(map(type, values)) - {type(None)}
        self.classes |= classes
        if not classes or (len(self.classes) > 1 and not self.classes <= _NUMBERS):
            return
        present = [value for value in values if value is not None]
        if classes <= _NUMBERS:
            self._add_numbers(present, classes)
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

    def _add_numbers(self, numbers: Sequence[Any], classes: Set[type]) -> None:
        """Note the long numbers, since only they could be too much for a BIGINT or a DOUBLE."""
        if classes == {float} or (classes == {int} and max(map(abs, numbers)) < EXACT_IN_DOUBLE):
            return
        long = [
            str(each)
            for each in numbers
            if type(each) is _LongReal or (type(each) is int and abs(each) >= EXACT_IN_DOUBLE)
        ]
        if long:
            self._long_numbers.add(vector_of(long, VARCHAR))

    def _number_type(self) -> SqlType:
        is_whole = self.classes == {int}
        choices = {
            kind: type for kind, type in NUMBERS.items() if (type.family is Family.INTEGER) == is_whole
        }
        if self._long_numbers.is_empty:
            return next(iter(choices.values()))
        return self._long_numbers.narrowest(choices) or JSON

    def _add_texts(self, texts: Sequence[str]) -> None:
        for part in (texts[:_FIRST_TEXTS], texts[_FIRST_TEXTS:]):
            if part and self.evidence.every:
                self.evidence.add(vector_of(part, VARCHAR))
        if may_be_a_date(self.evidence.example) or self.evidence.example.isdecimal():
            self._dates.update(texts)

    def _date_texts(self) -> Iterator[Vector]:
        yield vector_of(list(self._dates or {self.evidence.example}), VARCHAR)

    def spelling(self, options: TextOptions, orders: Set[str], given: SqlType | None) -> Spelling:
        """Choose how a column is read. Only a whole column's dates may be other than ISO 8601."""
        moment, evidence = None, self.evidence
        if is_moment(given) if given else self.classes == {str}:
            moment = given_moment(evidence, options, given) or guessed_moment(evidence, orders, given)
        if moment and not evidence.admits(moment, is_lenient=bool(given or options.rejects_rows)):
            moment = None
        return moment or Spelling(given or self.type(), is_guessed=given is None)

    def type(self) -> SqlType:
        if self.classes and self.classes <= _NUMBERS:
            return self._number_type()
        if self.classes == {str}:
            guess = self.evidence.narrowest({**MOMENTS, kinds.UUID: types.UUID})
            return guess if guess and not self.evidence.marker else VARCHAR
        if self.classes == {list} and self._elements:
            return list_of(self._elements.type())
        if self.classes == {dict} and self.depth:
            return self._object_type()
        return types.BOOLEAN if self.classes == {bool} else JSON

    def _object_type(self) -> SqlType:
        """Return an object's type: a struct, or a map if it has very many keys or ones no struct can have."""
        field_types = [seen.type() for seen in self.fields.values()]
        labels = {key.lower() for key in self.fields if key}
        if 0 < len(labels) == len(self.fields) <= _MOST_STRUCT_FIELDS:
            return struct_of(self.fields, field_types)
        return map_of(VARCHAR, field_types[0] if len(set(field_types)) == 1 else JSON)
