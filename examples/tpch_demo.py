"""Runs the TPC-H queries, and prints their answers and times. Usage: tpch_demo.py [scale]"""

import sys
import time

import tpch_data

import pelton

scale = float(sys.argv[1]) if len(sys.argv) > 1 else 1
print(
    f"TPC-H at scale {scale:g}. A first run generates the data and compiles kernels; later ones do neither."
)

with pelton.connect() as db:
    for name, path in tpch_data.tables(scale).items():
        db.register(name, path)
    total = 0.0
    for name, query in tpch_data.QUERIES.items():
        print(f"\n{name}: {query.splitlines()[0].removeprefix('-- ')}")
        started = time.perf_counter()
        result = db.sql(query)
        answer = result.to_arrow_table()
        compiling = result.stats.compile_seconds
        seconds = time.perf_counter() - started - compiling
        total += seconds
        db.sql("FROM answer").show(max_rows=5)
        print(f"{answer.num_rows:,} in all, in {seconds * 1e3:.0f} ms", end="")
        print(f" and {compiling:.1f} s of compiling" if compiling else "")
    print(f"\n{len(tpch_data.QUERIES)} queries in {total:.2f} s, not counting compiling")
