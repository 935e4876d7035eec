"""The everyday functions that take texts, over texts that all differ, in each engine's own table.

python -m asv_benchmarks.text_functions [--rows N] [names...]
"""

import argparse
import inspect
import runpy
import statistics
from pathlib import Path
from typing import NamedTuple

import duckdb

import pelton

from .common import median_ratios, seconds

ROWS = 5_000_000
_EXAMPLES = Path(__file__).parents[1] / "examples"
COLUMNS = runpy.run_path(str(_EXAMPLES / "everyday_data.py"))["COLUMNS"]
FUNCTIONS = {
    function.__name__: function
    for function in runpy.run_path(str(_EXAMPLES / "everyday_functions.py"))["FUNCTIONS"]
    if all(each.annotation is str for each in inspect.signature(function).parameters.values())
}
# On this data, these give the same as the functions.
IN_SQL = {
    "clean_email": "lower(trim(email))",
    "email_domain": "lower(split_part(email, '@', -1))",
    "masked_phone": "repeat('*', length(phone) - 4) || right(phone, 4)",
    "phone_digits": r"regexp_replace(phone, '\D', '', 'g')",
    "single_spaced": r"regexp_replace(address, '\s+', ' ', 'g')",
    "slug": "trim(regexp_replace(lower(name), '[^a-z0-9]+', '-', 'g'), '-')",
    "house_number": r"regexp_extract(address, '^\s*(\d+)', 1)::BIGINT",
    "anonymized": r"regexp_replace(line, '(\d{1,3}\.\d{1,3})\.\d{1,3}\.\d{1,3}', '\1.0.0', 'g')",
    "logged_at": "strptime(substr(line, strpos(line, '[') + 1, 20), '%d/%b/%Y:%H:%M:%S')",
}


class Ratios(NamedTuple):
    speedup_over_duckdb: float
    speedup_over_plain: float
    time_over_sql: float | None


def _summary(function, value: str) -> str:
    """A query that needs every result, and costs little."""
    result = str(inspect.signature(function).return_annotation)
    size = "cardinality({})" if "dict" in result else "len({})" if "list" in result else "{}"
    return (
        f"SELECT {'sum(strlen({}))' if 'str' in result and size == '{}' else f'max({size})'} FROM t".format(
            value
        )
    )


def measure(name: str, rows: int) -> Ratios | None:
    """The ratios for one function, or None if it doesn't compile."""
    function = FUNCTIONS[name]
    columns = list(inspect.signature(function).parameters)
    call = f"f({', '.join(columns)})"
    query = _summary(function, call)
    with pelton.connect() as db, duckdb.connect() as rival:
        try:
            db.function(function, name="f", compile=True)
        except pelton.InvalidInputException:
            return None
        made = ", ".join(f"{COLUMNS[column]} AS {column}" for column in columns)
        rival.execute(f"CREATE TABLE t AS SELECT {made} FROM range({rows}) numbers(n)")
        db.register("source", rival.table("t").to_arrow_table()).execute("CREATE TABLE t AS FROM source")
        result_type = db.sql(f"DESCRIBE SELECT {call} FROM t").fetchall()[0][1]
        rival.create_function("f", function, None, result_type, null_handling="special")

        def compiled():
            return db.sql(query).fetchall()

        answers = [compiled()]
        ours = min(seconds(compiled) for _ in range(3))
        over_sql = None
        if name in IN_SQL:
            in_sql = _summary(function, IN_SQL[name])
            answers.append(db.sql(in_sql).fetchall())
            over_sql = median_ratios(compiled, [lambda: db.sql(in_sql).fetchall()], runs=7)[0]
        theirs = seconds(lambda: answers.append(rival.sql(query).fetchall()))
        db.function(function, name="f", compile=False)
        db.sql(query.replace("FROM t", "FROM (FROM t LIMIT 300000)")).fetchall()  # It starts the workers.
        plain = seconds(lambda: answers.append(db.sql(query).fetchall()))
    assert all(answer == answers[0] for answer in answers), answers
    return Ratios(theirs / ours, plain / ours, over_sql)


def summarized(measured: list[Ratios]) -> dict[str, float]:
    return {
        "mean speedup over DuckDB": statistics.geometric_mean(each.speedup_over_duckdb for each in measured),
        "least speedup over plain Python": min(each.speedup_over_plain for each in measured),
        "most time over SQL": max((each.time_over_sql or 0) for each in measured),
    }


class Everyday:
    timeout = 3600

    def setup_cache(self) -> dict[str, float]:
        return summarized([ratios for name in FUNCTIONS if (ratios := measure(name, ROWS))])

    def track_mean_speedup_over_duckdb_row_wise(self, figures) -> float:
        return figures["mean speedup over DuckDB"]

    def track_least_speedup_over_plain_python(self, figures) -> float:
        return figures["least speedup over plain Python"]

    def track_most_time_over_sql(self, figures) -> float:
        return figures["most time over SQL"]

    track_mean_speedup_over_duckdb_row_wise.unit = track_least_speedup_over_plain_python.unit = "ratio"
    track_most_time_over_sql.unit = "ratio"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=ROWS)
    parser.add_argument("names", nargs="*", default=list(FUNCTIONS))
    options, measured = parser.parse_args(), []
    print(f"{'':20} {'DuckDB':>8} {'plain':>8} {'SQL':>8}")
    for name in options.names:
        if ratios := measure(name, options.rows):
            measured.append(ratios)
        print(f"{name:20}", *(f"{each:8.2f}" for each in ratios or () if each), flush=True)
    for what, figure in summarized(measured).items():
        print(f"{what}: {figure:.2f}")


if __name__ == "__main__":
    main()
