"""A nightly rollup that aggregates only the days that are new or have changed.

    python examples/daily_rollup.py VISITS STATES

VISITS has a Parquet file for each day, with the columns page, visitor and seconds. STATES keeps each day's
partial result between runs. Without arguments, it makes up a week of visits and rolls them up twice.
"""

import sys
import tempfile
import zlib
from pathlib import Path

import pelton

QUERY = """
    SELECT page, count(*) AS visits, count(DISTINCT visitor) AS visitors,
           round(avg(seconds), 1) AS mean_seconds, approx_quantile(seconds, 0.95) AS slow_seconds
    FROM read_parquet(?) GROUP BY page ORDER BY visitors DESC, page LIMIT 10
"""


def is_current(state: Path) -> bool:
    try:
        return not pelton.Partial.load(state).is_stale()
    except pelton.Error:  # It is missing or damaged.
        return False


def roll_up(db: pelton.Connection, visits: Path, states: Path) -> tuple[pelton.Result, list[str]]:
    """The answer for all the days, and the days that had to be aggregated for it."""
    folder = states / f"{zlib.crc32(QUERY.encode()):08x}"  # Another query needs other states.
    folder.mkdir(parents=True, exist_ok=True)
    days = {file: folder / f"{file.stem}.partial" for file in sorted(visits.glob("*.parquet"))}
    stale = [file for file, state in days.items() if not is_current(state)]
    for file in stale:
        db.sql(QUERY, [file]).partial(label=file.stem).save(days[file])
    return db.finalize(days.values()), [file.stem for file in stale]


def write_day(db: pelton.Connection, visits: Path, day: int, rows: int) -> None:
    made_up = """SELECT '/page/' || range * range % 23 AS page, range * $day % 40009 AS visitor,
                        range * 31 % 600 AS seconds FROM range($rows)"""
    db.sql(made_up, {"day": day, "rows": rows}).write_parquet(
        visits / f"day-{day:02}.parquet", mode="overwrite"
    )


def report(db: pelton.Connection, visits: Path, states: Path) -> None:
    result, redone = roll_up(db, visits, states)
    print("Aggregated:", ", ".join(redone) or "nothing")
    result.show()


def demonstrate(db: pelton.Connection, visits: Path) -> None:
    for day in range(1, 8):
        write_day(db, visits, day, 20_000)
    report(db, visits, visits / "states")
    write_day(db, visits, 3, 25_000)  # Late rows have arrived.
    write_day(db, visits, 8, 20_000)
    report(db, visits, visits / "states")


if __name__ == "__main__":
    with pelton.connect() as connection:
        if len(sys.argv) == 3:
            report(connection, *map(Path, sys.argv[1:]))
        elif len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as folder:
                demonstrate(connection, Path(folder))
        else:
            raise SystemExit(__doc__)
