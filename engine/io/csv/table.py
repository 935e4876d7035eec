"""CSV files as one table. Those with the same header are a *family*, whose types are guessed together."""

from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from functools import cached_property, reduce

from pelton.io.csv.columns import Choice, choose
from pelton.io.csv.family import Family
from pelton.io.csv.layout import Layout, detect_layout
from pelton.io.csv.numerals import habits_of
from pelton.io.csv.options import CsvOptions
from pelton.io.csv.parser import CsvParser
from pelton.io.filesystem.formats import CSV
from pelton.io.folders.matching import widened
from pelton.io.text.chunks import Body
from pelton.io.text.guessing import date_orders, is_moment
from pelton.io.text.samples import Head
from pelton.io.text.table import Survey, TextFile, TextTable, content_bytes
from pelton.kernels.formats.text.spellings import Spelling
from pelton.planner.errors import BinderException, suggestion
from pelton.planner.logical.tables import Field
from pelton.planner.logical.values import printable
from pelton.planner.types import VARCHAR, SqlType

_MOST_FAMILIES_TRIED = _MOST_WARNINGS = 8


class CsvTable(TextTable):
    format, options_type = CSV, CsvOptions
    options: CsvOptions

    @cached_property
    def parsed_positions(self) -> Set[int]:  # type: ignore[override]
        given = {
            text.fields[at].name.lower()
            for text in {id(text.fields): text for text in self.texts}.values()
            for at in range(len(text.fields))
            if self._given_type(at, text.fields[at].name)
        }
        return {
            at
            for at, field in enumerate(self.fields)
            if field.type is not VARCHAR and field.name.lower() not in given and not self.is_from_path(at)
        }

    def _survey(self, heads: Sequence[Head]) -> Survey:
        families: list[Family] = []
        members = []
        for head in heads:
            own = next((each for each in families[-_MOST_FAMILIES_TRIED:] if each.admits(head)), None)
            if own is None:
                head, layout = detect_layout(head, self.options)
                own = self._family_for(layout, head, families)
            own.add(head)
            members.append((own, own.members[-1]))
        for family in families:
            family.gather()
        present = [family for family in families if family.layout.width]
        files = dict(zip(present, self._files_of(present), strict=True))
        # An empty file has no say in the columns.
        blank = next(iter(files.values()), None) or self._only_empty(members[0][1][1], families[0])
        return Survey(
            [
                files.get(own, blank)._replace(body=body, size=content_bytes(head))
                for own, (head, body) in members
            ],
            [f'"{family.path}": {family.layout}; {_described(files[family])}' for family in present],
            [warning for family in families for warning in family.warnings][:_MOST_WARNINGS],
        )

    def _family_for(self, layout: Layout, head: Head, families: list[Family]) -> Family:
        for family in families[-_MOST_FAMILIES_TRIED:]:
            if family.layout == layout:
                return family
        if layout.width and len(self.options.names) > layout.width:
            raise BinderException(f'More names were given than "{head.content.file.path}" has columns')
        families.append(Family(layout, head, self.options, len(self.files)))
        return families[-1]

    def _only_empty(self, body: Body, family: Family) -> TextFile:
        names = self.options.names or ("column0",)
        parser = replace(family.parser, names=names, spellings=(Spelling(VARCHAR),) * len(names))
        return TextFile(body, parser, [Field(name, VARCHAR) for name in names], 0, 1)

    def _files_of(self, families: Sequence[Family]) -> Iterator[TextFile]:
        """Type each column alike in all files, so that `1.50` in one stays as it is if another has text."""
        self._check_names(families)
        orders = date_orders((each for family in families for each in family.evidence), self.options)
        habits = [habits_of(f.evidence, self.options, f.layout.syntax.delimiter, orders) for f in families]
        choices = [
            [
                choose(name, each, self._given_type(at, name), own)
                for at, (name, each) in enumerate(zip(f.names, f.evidence, strict=True))
            ]
            for f, own in zip(families, habits, strict=True)
        ]
        found: defaultdict[str, list[SqlType]] = defaultdict(list)
        for family, own in zip(families, choices, strict=True):
            for at, (name, evidence, choice) in enumerate(
                zip(family.names, family.evidence, own, strict=True)
            ):
                if not evidence.is_empty or self._given_type(at, name):
                    found[name.lower()].append(choice.spelling.type)
        common = {name: reduce(_holding_both, types) for name, types in found.items()}
        for family, own in zip(families, choices, strict=True):
            yield self._file_of(
                family,
                [_retyped(c, common.get(n.lower(), VARCHAR)) for n, c in zip(family.names, own, strict=True)],
            )

    def _file_of(self, family: Family, choices: Sequence[Choice]) -> TextFile:
        spellings = tuple(choice.spelling for choice in choices)
        places = [f'"{family.path}", column "{printable(name)}": ' for name in family.names]
        forced = set(map(str.lower, self.options.force_not_null))
        never_null = frozenset(at for at, name in enumerate(family.names) if forced & {name.lower(), "*"})
        return TextFile(
            family.members[0][1],
            replace(family.parser, names=tuple(family.names), spellings=spellings, never_null=never_null),
            [Field(name, spelling.type) for name, spelling in zip(family.names, spellings, strict=True)],
            0,
            family.row_bytes,
            {at: places[at] + each.doubt for at, each in enumerate(spellings) if each.doubt},
            {at: places[at] + each.caution for at, each in enumerate(choices) if each.caution},
        )

    def _given_type(self, position: int, name: str) -> SqlType | None:
        if self.options.columns:
            return self.options.columns[position][1]
        return self._given_types.get(position) or self._given_types.get(name.lower())

    @cached_property
    def _given_types(self) -> dict[str | int, SqlType]:
        return {key.lower() if isinstance(key, str) else key: type for key, type in self.options.types}

    def _check_names(self, families: Sequence[Family]) -> None:
        names = [name for family in families for name in family.names]
        known = {*map(str.lower, names), *range(max((len(family.names) for family in families), default=0))}
        forced = set(map(str.lower, self.options.force_not_null)) - {"*"}
        for key in (self._given_types.keys() | forced) - known if families else ():
            if isinstance(key, int):
                raise BinderException(f'More types were given than "{families[0].path}" has columns')
            option = "force_not_null" if key in forced else "types"
            raise BinderException(
                f'{option} names "{key}", which "{families[0].path}" lacks.{suggestion(key, names)}'
            )


def _holding_both(one: SqlType, other: SqlType) -> SqlType:
    are_alike = (one.is_numeric and other.is_numeric) or (is_moment(one) and is_moment(other))
    return widened(one, other) if are_alike or one is other else VARCHAR


def _retyped(choice: Choice, type: SqlType) -> Choice:
    if type is choice.spelling.type:
        return choice
    return Choice(
        Spelling(VARCHAR) if type is VARCHAR else replace(choice.spelling, type=type), choice.caution
    )


def _described(file: TextFile) -> str:
    assert isinstance(file.parser, CsvParser)
    return ", ".join(
        f"{printable(n)} {s}" for n, s in zip(file.parser.names, file.parser.spellings, strict=True)
    )
