"""Records where a part's rows and values came from, so that a merge can tell whether parts add up."""

import os
import uuid
from collections.abc import Iterable
from contextlib import AbstractContextManager

from pelton.io.filesystem.opening import FileIdentity
from pelton.io.table import BaseTable, FileSet
from pelton.kernels.compiler.store import CompileTally
from pelton.kernels.functions import clock
from pelton.kernels.functions.scalar.times.zones.conversion import session_rules
from pelton.kernels.library import library
from pelton.kernels.udf.python.classes import UserDefinition
from pelton.partials.code_digests import code_digest
from pelton.partials.fingerprints import Fingerprints, unique
from pelton.partials.header import BranchRead, Part, TableRead, Zone, input_file
from pelton.planner.common.nesting import allowing_deep_nesting
from pelton.planner.logical.tables import Table
from pelton.planner.partials.cut import digest, fingerprint
from pelton.planner.partials.lineage import SESSION_ZONE, Lineage
from pelton.planner.partials.recipe_writing import PartialQuery
from pelton.session.session import Session


def file_set(table: Table) -> FileSet:
    assert isinstance(table, BaseTable)
    return table.file_set()


class Provenance:
    def __init__(
        self, session: Session, query: PartialQuery, label: str | None, compiles: CompileTally
    ) -> None:
        self._cut, self._label, self._fingerprints = query.cut, label, Fingerprints(session, compiles)

        @allowing_deep_nesting
        def trace() -> None:
            lineage = Lineage(query.cut, library())
            self._formulas = tuple(map(lineage.formulas, query.inputs.values()))
            self._branches = [branch for branch in lineage.branches() if branch.tables]
            dependencies = lineage.dependencies()
            functions = {each for each in dependencies if isinstance(each, UserDefinition)}
            self._code = tuple(sorted({(each.name.lower(), code_digest(each)) for each in functions}))
            self._zone = _zone(dependencies - functions)

        session.planning(compiles, trace)
        # Hashing rows takes time, so it is done only where a merge will ask.
        has_files = any(file_set(table).files for branch in self._branches for table in branch.tables)
        self._compares_branches = len(self._branches) > 1 or (has_files and label is None)

    def watching(self) -> AbstractContextManager[None]:
        """Return the context to run the query in, which hashes its streams if a merge will ask."""
        is_asked = self._compares_branches or self._cut.has_lookups
        return self._fingerprints.watching(self._cut.tables if is_asked else ())

    def part(self, rows: int, seconds: float) -> Part:
        read = list(map(file_set, self._cut.tables))
        files = [file for each in read for file in each.files]
        branches = self._branches if self._compares_branches else []
        return Part(
            uuid.uuid4().hex if self._label is None else self._label,
            rows,
            seconds,
            tuple(dict.fromkeys(map(input_file, files))),
            tuple(dict.fromkeys(pattern for each in read for pattern in each.patterns)),
            self._of_rows_and_lookups(),
            tuple(_versions(files).items()),
            self._formulas,
            self._zone,
            tuple(
                BranchRead(digest(each.conditions), tuple(map(self._table_read, each.tables)))
                for each in branches
            ),
            code=self._code,
            has_default_label=self._label is None,
        )

    def _table_read(self, table: Table) -> TableRead:
        """Record a table. Files go by path and time, unless they may be a UNION ALL's fixed table."""
        files = tuple(
            input_file(file if file.store else file._replace(path=os.path.realpath(file.path)))
            for file in file_set(table).files
        )
        known = None if files and len(self._branches) == 1 else self._fingerprints.of(table)
        return TableRead(table.name, known and digest(known if table.estimated_rows() else unique()), files)

    def _of_rows_and_lookups(self) -> tuple[str, str] | None:
        """Fingerprint the rows and the lookups. Unknown rows count as the same, and lookups as different."""
        cut, known = self._cut, self._fingerprints.of
        if not cut.has_lookups:
            return None
        return (
            fingerprint(cut.by_row.values(), lambda table: known(table) or ""),
            fingerprint(cut.lookups.values(), lambda table: known(table) or unique()),
        )


def _zone(inputs: frozenset[object]) -> Zone | None:
    if not inputs:
        return None
    own = session_rules().value
    inputs = frozenset(own if each == SESSION_ZONE else each for each in inputs)
    name, names_another = clock.running().zone, any(isinstance(each, bytes) for each in inputs - {own})
    # A path means something else on another machine.
    return Zone("" if names_another or name.startswith("/") else name, digest(sorted(map(repr, inputs))))


def _versions(files: Iterable[FileIdentity]) -> dict[str, str]:
    """Return the versions of unsettled files. A stored one never opened had no part in the result."""
    versions = {file.path: file.pin.version if file.pin else "" for file in files if not file.is_settled}
    return {path: version for path, version in versions.items() if version is not None}
