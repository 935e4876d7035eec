"""Time every function, cast, aggregate and window function beside DuckDB, and list them worst first.

With one worker the times are CPU time, and with more they are elapsed time.
"""

import argparse
import re
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import count
from typing import Any, NamedTuple

import duckdb

import pelton
from pelton.cli.warming.calls import FAMILIES, Case, cases
from pelton.cli.warming.values import Values
from pelton.planner.types import SqlType

from .queries import Query, select_list, with_columns, with_constants

INPUTS = ("plain", "constant", "dictionary")
_DICTIONARY_ENTRIES, _MEMORY_LIMIT = 1000, "6GB"
_LEAST_SECONDS = 1e-4
# Each query first runs on two samples. If the next size would take too long, the last run counts.
_SAMPLE_SHARE, _LONGEST_SECONDS, _REPEATED_SECONDS = 20, 0.4, 0.05
_MOST_COMPILING_SECONDS, _INTERRUPTED_SECONDS = 5, 30


class Timing(NamedTuple):
    """`net_ratio` leaves out what each engine takes for the same query over one row."""

    case: Case
    inputs: str
    rows: int
    ours: float
    theirs: float
    net_ratio: float

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs

    def __str__(self) -> str:
        times = f"{self.ours * 1e3:8.1f} {self.theirs * 1e3:8.1f} {self.rows:9}"
        times = f"{self.ratio:7.2f}x {self.net_ratio:7.2f}x {times}"
        return f"{times}  {self.inputs:17}{self.case.family:10}{self.case.name}"


class Benchmark:
    def __init__(self, options: argparse.Namespace, folder: str) -> None:
        self._options, self._folder, self._serials = options, folder, count()
        self._clock = time.process_time if options.workers == 1 else time.perf_counter
        self._ours = pelton.connect(workers=options.workers, memory_limit=_MEMORY_LIMIT)
        self._theirs = duckdb.connect(config={"threads": options.workers, "memory_limit": _MEMORY_LIMIT})
        self._sizes = {"one": 1} | {
            size: max(options.rows // _SAMPLE_SHARE**power, 1)
            for size, power in (("fewest", 2), ("few", 1), ("whole", 0))
        }
        self._files: dict[tuple[str, str], str] | None = None
        self.not_run: list[str] = []
        for engine in (self._ours, self._theirs):
            engine.sql("SET TimeZone = 'Europe/Oslo'")

    def timings(self) -> Iterator[Timing]:
        queries = self._queries()
        for inputs in self._options.inputs:
            names = dict.fromkeys(values for query in queries[inputs] for values in query.columns)
            names = {values: f"c{at}" for at, values in enumerate(names)}
            for nulls in {"both": (False, True), "with": (True,), "without": (False,)}[self._options.nulls]:
                self._load(names, nulls=nulls, as_dictionaries=inputs == "dictionary")
                label = inputs + " nulls" * nulls
                for query in queries[inputs]:
                    try:
                        yield self._timing(query, names, label)
                    except (pelton.Error, duckdb.Error) as error:
                        self._note(query.case, label, error)

    def _queries(self) -> dict[str, list[Query]]:
        options, found = self._options, {inputs: [] for inputs in INPUTS}
        for case in cases(cache(self._type_of), every_overload=options.every_overload):
            is_named = not options.only or any(re.match(each, case.name) for each in options.only)
            if not is_named or case.family not in (options.family or [case.family]):
                continue
            try:
                query = with_columns(case, self._theirs)
                found["plain"].append(query)
                found["dictionary"] += [query] * bool(query.columns)
                found["constant"] += filter(None, [with_constants(query, self._theirs)])
            except duckdb.Error as error:
                self._note(case, "", error)
        return found

    def _type_of(self, value: str) -> SqlType | None:
        """Return the type of a constant, or None if DuckDB can't compute it or Pelton can't bind it."""
        try:
            self._theirs.sql(f"SELECT {value}").to_arrow_table()
            return self._ours.sql(f"SELECT {value}")._shape().plan.columns[0].type
        except (pelton.Error, duckdb.Error):
            return None

    def _load(self, names: dict[Values, str], *, nulls: bool, as_dictionaries: bool) -> None:
        columns = select_list(names, nulls=nulls, distinct=_DICTIONARY_ENTRIES * as_dictionaries)
        self._files = {} if as_dictionaries else None
        for size, rows in self._sizes.items():
            for engine in [self._theirs] if as_dictionaries else [self._ours, self._theirs]:
                engine.sql(f"DROP TABLE IF EXISTS {size}")
                engine.sql(f"CREATE TABLE {size} AS SELECT {columns} FROM range({rows})")

    def _sql(self, query: Query, names: dict[Values, str], size: str) -> str:
        """Dictionaries come from a Parquet file of just these columns, whose footer is then quick to read."""
        if self._files is None:
            return query.sql(size, names)
        columns = ", ".join(dict.fromkeys(["id", "part", *map(names.get, query.columns)]))
        if (size, columns) not in self._files:
            path = f"{self._folder}/{next(self._serials)}.parquet"
            (made := self._theirs.sql(f"SELECT {columns} FROM {size}")).write_parquet(path)
            typed = [f"{name}::{type} AS {name}" for name, type in zip(made.columns, made.types, strict=True)]
            self._files[size, columns] = f"(SELECT {', '.join(typed)} FROM '{path}')"
        return query.sql(self._files[size, columns], names)

    def _timing(self, query: Query, names: dict[Values, str], label: str) -> Timing:
        least = self._sql(query, names, "one")
        fixed = [min(self._seconds(engine, least) for _ in range(2)) for engine in (self._ours, self._theirs)]
        for table in ("fewest", "few", "whole"):
            sql = self._sql(query, names, table)
            times = [self._seconds(engine, sql) for engine in (self._ours, self._theirs)]
            if table != "whole" and _LONGEST_SECONDS / _SAMPLE_SHARE < times[0] < _MOST_COMPILING_SECONDS:
                times[0] = min(times[0], self._seconds(self._ours, sql))
            if max(times[0] - fixed[0], times[1] - fixed[1]) * _SAMPLE_SHARE > _LONGEST_SECONDS:
                break
        # The first run may compile kernels that fewer rows didn't need.
        for run in range(self._options.runs):
            for at, engine in enumerate((self._ours, self._theirs)):
                if (not run and not at and times[1] < times[0] < _MOST_COMPILING_SECONDS) or (
                    run and times[at] < _REPEATED_SECONDS
                ):
                    times[at] = min(times[at], self._seconds(engine, sql))
        ours, theirs = (max(whole - part, _LEAST_SECONDS) for whole, part in zip(times, fixed, strict=True))
        return Timing(query.case, label, self._sizes[table], *times, ours / theirs)

    def _seconds(self, engine: Any, sql: str) -> float:
        """Time planning and running. The comment keeps a plan from being reused."""
        watchdog = threading.Timer(_INTERRUPTED_SECONDS, engine.interrupt)
        watchdog.start()
        try:
            started = self._clock()
            engine.sql(f"/* {next(self._serials)} */ {sql}").to_arrow_table()
            return self._clock() - started
        finally:
            watchdog.cancel()

    def _note(self, case: Case, inputs: str, error: Exception) -> None:
        engine = "Pelton" if isinstance(error, pelton.Error) else "DuckDB"
        self.not_run.append(f"{case.name} {inputs}: {engine}: {str(error).splitlines()[0][:140]}")


def report(timings: Sequence[Timing], not_run: Sequence[str]) -> Iterator[str]:
    yield f"{'ratio':>8} {'net':>8} {'ms':>8} {'DuckDB':>8} {'rows':>9}  {'inputs':17}{'family':10}call"
    yield from map(str, sorted(timings, key=lambda each: -each.ratio))
    yield from (f"not run: {each}" for each in not_run)
    for family in [*sorted({each.case.family for each in timings}), "all"] if timings else []:
        own = [each for each in timings if family in (each.case.family, "all")]
        whole, net = _summary([each.ratio for each in own]), _summary([each.net_ratio for each in own])
        yield f"{family:10}{len(own):5} timed: {whole}; net: {net}"
    yield f"{len(not_run)} not run"


def _summary(ratios: Sequence[float]) -> str:
    mean, above = statistics.geometric_mean(ratios), sum(ratio > 2 for ratio in ratios)
    return f"geometric mean {mean:.2f}, worst {max(ratios):.2f}, {above} above 2"


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m asv_benchmarks.derived", description=__doc__)
    parser.add_argument("--only", nargs="+", metavar="REGEX", help="calls whose names start with a match")
    parser.add_argument("--family", nargs="+", choices=FAMILIES)
    parser.add_argument("--inputs", nargs="+", choices=INPUTS, default=INPUTS)
    parser.add_argument("--nulls", choices=["both", "with", "without"], default="both")
    parser.add_argument("--every-overload", action="store_true", help="each width of integer, and so on")
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--runs", type=int, default=2, help="the best of so many, for quick queries")
    parser.add_argument("--progress", action="store_true", help="print each timing to stderr as it comes")
    options, timings = parser.parse_args(arguments), []
    with tempfile.TemporaryDirectory() as folder:
        benchmark = Benchmark(options, folder)
        for timing in benchmark.timings():
            timings.append(timing)
            if options.progress:
                print(timing, file=sys.stderr, flush=True)
    print("\n".join(report(timings, benchmark.not_run)))
    return int(not timings)


if __name__ == "__main__":
    sys.exit(main())
