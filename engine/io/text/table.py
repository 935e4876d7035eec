"""What a table of CSV or JSON files does once each file's layout is known."""

import hashlib
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace
from functools import cached_property
from typing import NamedTuple

from pelton.common.log import log, warn
from pelton.common.stats import Tally
from pelton.execution.reader import Reader, ScanRequest
from pelton.io.filesystem.opening import open_file
from pelton.io.folders.table import FileScan, FilesTable
from pelton.io.text.chunks import CHUNK_BYTES, Body
from pelton.io.text.options import TextOptions
from pelton.io.text.reader import Parser, RangeReader, Wanted, read_ahead
from pelton.io.text.samples import Head, head_of
from pelton.planner.errors import InvalidDataError
from pelton.planner.logical.tables import Field

_MOST_SPLIT_BYTES = 32 << 20
_SPLITS_PER_WORKER = 8
_COMPRESSED_SAMPLE_BYTES = 64 << 10
_MOST_KEPT_SURVEYS = 32
_FINGERPRINTED_BYTES = 64 << 20


class TextFile(NamedTuple):
    """A file's layout. By position, `doubts` say why columns can't be read, `cautions` why they mislead."""

    body: Body
    parser: Parser
    fields: Sequence[Field]
    size: float
    row_bytes: float
    doubts: Mapping[int, str] = {}
    cautions: Mapping[int, str] = {}


class Survey(NamedTuple):
    """What sampling the files has found. `decisions` are for the log, and `warnings` for every query."""

    files: Sequence[TextFile]
    decisions: Sequence[str] = ()
    warnings: Sequence[str] = ()


_surveys: dict[object, Survey] = {}


def content_bytes(head: Head) -> float:
    """Return the content's size, which for a compressed file is guessed from how its head compresses."""
    if head.is_whole or not head.content.compression:
        return len(head.text) if head.is_whole else head.content.file.size
    sample = head.text[:_COMPRESSED_SAMPLE_BYTES]
    return max(head.content.file.size * len(sample) / len(zlib.compress(sample, 1)), len(head.text))


class TextTable(FilesTable):
    options: TextOptions

    def _survey(self, heads: Sequence[Head]) -> Survey:
        raise NotImplementedError

    def _look_at_files(self) -> None:
        self.is_lazy, count = False, len(self.files)
        key = type(self), tuple(self.files), replace(self.options, filesystem=None)
        if (survey := _surveys.get(key)) is None:
            encoding = self.options.encoding
            heads = self.for_each_file(range(count), lambda at: head_of(self.files[at].file, encoding, count))
            if len(_surveys) >= _MOST_KEPT_SURVEYS:
                _surveys.clear()
            survey = self._survey(heads)
            if all(listed.file.is_settled for listed in self.files):
                _surveys[key] = survey
        self.texts, self._warnings = survey.files, survey.warnings
        for decision in survey.decisions:
            log.info("%s", decision)

    def _fields_of(self, number: int) -> Sequence[Field]:
        return self.texts[number].fields

    def interpretation(self, number: int) -> tuple[object, ...]:
        text = self.texts[number]
        body = type(text.body), text.body.framing, text.body.start, text.body.end
        return *super().interpretation(number), *body, text.parser, *text.doubts

    def estimated_rows(self) -> float:
        return round(sum(text.size / text.row_bytes for text in self.texts))

    def fingerprint(self) -> str:
        """Identify the files without their times, so that one exported again each night is the same."""
        options = replace(self.options, filesystem=None)
        digest = hashlib.sha256(repr(options).encode())
        for each in fields(options):
            if not each.repr and getattr(options, each.name) != each.default:
                digest.update(repr((each.name, getattr(options, each.name))).encode())
        if sum(listed.file.size for listed in self.files) > _FINGERPRINTED_BYTES:
            digest.update(repr([listed.file[:3] for listed in self.files]).encode())
        else:
            for _, file in self.files:
                digest.update(repr(file[:2]).encode() + open_file(file).bytes_at(0, file.size))
        return digest.hexdigest()

    def _announce(self, scans: Sequence[FileScan]) -> None:
        cautions = dict.fromkeys(self._warnings)
        for scan in scans:
            text = self.texts[scan.number]
            wanted = zip(scan.positions, scan.columns, strict=True) if text.doubts or text.cautions else ()
            for position in (at for at, column in wanted if column.type is text.fields[at].type):
                if position in text.doubts:
                    raise InvalidDataError(text.doubts[position])
                cautions.update(dict.fromkeys(filter(None, [text.cautions.get(position)])))
        for caution in cautions:
            warn(caution)

    def _readers_of(self, scan: FileScan, request: ScanRequest, stats: Tally) -> Reader | Iterator[Reader]:
        text = self.texts[scan.number]
        wanted = Wanted(text.body, text.parser, scan.columns, scan.positions)
        if request.ahead_bytes and self._is_read_ahead(text, request.workers):
            return read_ahead(wanted, text.row_bytes, request, stats, self._context.copy())
        splits = self._splits(text, request.workers)
        stats.record(splits_total=splits)
        return RangeReader(wanted, splits, text.size / text.row_bytes)

    def _split_rows(self, scan: FileScan, workers: int) -> Sequence[float]:
        text = self.texts[scan.number]
        splits = workers if self._is_read_ahead(text, workers) else self._splits(text, workers)
        return [text.size / text.row_bytes / splits] * splits

    def _is_read_ahead(self, text: TextFile, workers: int) -> bool:
        """Tell whether a file can't be split, and is too much for one task while others have little to do."""
        is_large = text.size > 2 * CHUNK_BYTES and workers > 1 and not text.body.is_splittable
        return is_large and text.size * workers > 1.5 * self._size

    def _splits(self, text: TextFile, workers: int) -> int:
        if not text.body.is_splittable or text.size <= CHUNK_BYTES:
            return 1
        split_bytes = min(max(self._size / (_SPLITS_PER_WORKER * workers), CHUNK_BYTES), _MOST_SPLIT_BYTES)
        return int(text.size / split_bytes) + 1

    @cached_property
    def _size(self) -> float:
        return sum(text.size for text in self.texts)
