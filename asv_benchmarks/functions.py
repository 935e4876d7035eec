"""Python functions beside DuckDB's, and beside the same work in SQL."""

import tempfile
import threading
import time
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import duckdb
import numba
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import pelton

from .common import best_ratio, median_ratios, seconds

ROWS = 10_000_000
REMOTE_CALLS, REMOTE_SECONDS, CONCURRENCY = 200, 0.02, 32


def fare(km: float, stops: int) -> float:
    total = 2.5 if km < 10 else 4.0
    for stop in range(stops):
        total += km * 0.1 / (stop + 1)
    return total


def toll(km: float, stops: int) -> float:
    return km * (0.2 if stops > 2 else 0.1)


TOLL_IN_SQL = "km * CASE WHEN stops > 2 THEN 0.2::DOUBLE ELSE 0.1::DOUBLE END"


@numba.njit(nogil=True)
def _tolls(km, stops):
    result = np.empty(len(km))
    for row in range(len(km)):
        result[row] = km[row] * (0.2 if stops[row] > 2 else 0.1)
    return result


class _Beside:
    """Both engines, with the file `trips`."""

    timeout = 900
    rows = ROWS

    def setup(self) -> None:
        self.folder = tempfile.TemporaryDirectory()
        path, draw = Path(self.folder.name) / "trips.parquet", np.random.default_rng(0)
        trips = pa.table({"km": draw.uniform(0, 50, self.rows), "stops": draw.integers(0, 8, self.rows)})
        pq.write_table(trips, path, row_group_size=122_880)
        self.db, self.rival = pelton.connect().register("trips", path), duckdb.connect()
        self.rival.read_parquet(str(path)).to_view("trips")

    def teardown(self) -> None:
        self.db.close()
        self.rival.close()
        self.folder.cleanup()

    def summing(self, engine, value):
        return lambda: engine.sql(f"SELECT sum({value}) FROM trips").fetchall()[0][0]

    def check(self, *works) -> None:
        """It also warms them up."""
        answers = [work() for work in works]
        assert np.allclose(answers, answers[0], rtol=1e-9)


class Compiled(_Beside):
    def track_speedup_over_duckdb_row_wise(self) -> float:
        self.db.function(fare, compile=True)
        self.rival.create_function("fare", fare)
        ours, theirs = (self.summing(engine, "fare(km, stops)") for engine in (self.db, self.rival))
        self.check(ours, theirs)
        return seconds(theirs) / min(seconds(ours) for _ in range(3))

    def track_one_line_over_sql(self, fusion: str = "auto") -> float:
        self.db.sql(f"SET fusion = '{fusion}'")
        self.db.function(toll, compile=True)
        ours, in_sql = self.summing(self.db, "toll(km, stops)"), self.summing(self.db, TOLL_IN_SQL)
        self.check(ours, in_sql)
        return median_ratios(ours, [in_sql], runs=21)[0]

    def track_one_line_over_fused_sql(self) -> float:
        return self.track_one_line_over_sql("always")

    def track_one_line_speedup_over_duckdb_arrow_and_numba(self) -> float:
        def tolls(km, stops):
            return pa.array(_tolls(km.to_numpy(), stops.to_numpy()))

        self.db.function(toll, compile=True)
        self.rival.create_function("toll", tolls, ["DOUBLE", "BIGINT"], "DOUBLE", type="arrow")
        ours, theirs = (self.summing(engine, "toll(km, stops)") for engine in (self.db, self.rival))
        self.check(ours, theirs)
        return best_ratio(theirs, ours, runs=5)

    track_speedup_over_duckdb_row_wise.unit = track_one_line_over_sql.unit = "ratio"
    track_one_line_over_fused_sql.unit = track_one_line_speedup_over_duckdb_arrow_and_numba.unit = "ratio"


class Plain(_Beside):
    rows = ROWS // 10

    def track_speedup_over_duckdb(self) -> float:
        self.db.function(fare, compile=False)
        self.rival.create_function("fare", fare)
        ours, theirs = (self.summing(engine, "fare(km, stops)") for engine in (self.db, self.rival))
        self.check(ours, theirs)
        return best_ratio(theirs, ours)

    track_speedup_over_duckdb.unit = "ratio"


class _SlowEcho(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        time.sleep(REMOTE_SECONDS)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.path[1:].encode())

    def log_message(self, *message) -> None:
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 4 * CONCURRENCY


class Remote(_Beside):
    rows = REMOTE_CALLS

    def track_speedup_over_duckdb(self) -> float:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with _Server(("127.0.0.1", 0), _SlowEcho) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()

            def echo(stops: int) -> int:
                with opener.open(f"http://127.0.0.1:{server.server_port}/{stops}") as response:
                    return int(response.read())

            self.db.function(echo, remote=True, concurrency=CONCURRENCY)
            self.rival.create_function("echo", echo)
            ours, theirs = (self.summing(engine, "echo(stops)") for engine in (self.db, self.rival))
            self.check(ours, theirs)
            ratio = best_ratio(theirs, ours)
            server.shutdown()
        return ratio

    track_speedup_over_duckdb.unit = "ratio"
