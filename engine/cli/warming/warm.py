"""Shares the compiling among processes, since each compiles one kernel at a time."""

import multiprocessing
import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import pelton
from pelton.api.connection import Connection
from pelton.cli.warming.functions import warm_functions
from pelton.cli.warming.library import warm_library
from pelton.cli.warming.operations import warm_other_files, warm_table

Part = Callable[[Connection], None]

# Each holds a compiler, of about 300 MB.
_MOST_PROCESSES = 8


def warm(settings: Mapping[str, object]) -> None:
    started = time.perf_counter()
    with pelton.connect(config=settings) as db:
        cache, workers = db._session.settings.cache_directory, db._session.settings.workers
    count = min(workers, _MOST_PROCESSES)
    shares = [slice(at, None, count) for at in range(count)]
    parts = [*common_parts(shares), *(partial(warm_functions, share=share) for share in shares)]
    with ProcessPoolExecutor(count, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(partial(run_part, dict(settings)), parts))
    print(f'The kernels are in "{cache}", after {time.perf_counter() - started:.0f} s.', file=sys.stderr)


def common_parts(shares: list[slice]) -> list[Part]:
    """List the parts for all but the functions. Those that would wait for the same kernels are far apart."""
    library = [partial(warm_library, share=share) for share in shares]
    tables = [partial(warm_table, has_nulls=has_nulls) for has_nulls in (False, True)]
    return [tables[0], *library, warm_other_files, tables[1]]


def run_part(settings: Mapping[str, object], part: Part) -> None:
    with pelton.connect(config={**settings, "fusion": "never", "workers": 2, "executor": "auto"}) as db:
        part(db)
