"""Windows and further aggregations, which a partial result repeats after its merge."""

import duckdb
import pytest
from oracle import assert_same_table
from view_samples import trips

import pelton

GROUPS = "(SELECT city, rider, sum(fare) AS fares, count(*) AS n FROM t GROUP BY ALL)"
QUERIES = [
    "SELECT city, count(*) / sum(count(*)) OVER (), rank() OVER (ORDER BY avg(fare) DESC) FROM t GROUP BY 1",
    f"SELECT city % 2 AS odd, avg(fares), max(n) + 1 FROM {GROUPS} GROUP BY odd HAVING count(*) > 1",
]
MORE_QUERIES = [
    "SELECT count(*) FROM (SELECT DISTINCT rider FROM t)",
    """SELECT city, rider, avg(count(*)) OVER w, row_number() OVER w AS place FROM t GROUP BY city, rider
       WINDOW w AS (PARTITION BY city ORDER BY sum(fare) DESC, rider) QUALIFY place < 3 ORDER BY place""",
    f"""SELECT city, lag(fares, 1, 0) OVER (ORDER BY rider, city NULLS FIRST),
               sum(n) FILTER (city > 0) OVER (ORDER BY fares RANGE BETWEEN 50 PRECEDING AND CURRENT ROW),
               max(n) OVER (ORDER BY rider, city ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING EXCLUDE CURRENT ROW)
        FROM {GROUPS}""",
    f"""SELECT city, count(DISTINCT n), string_agg(rider, '|' ORDER BY rider), sum(fares) FILTER (n > 1),
               rank() OVER (ORDER BY sum(n)) FROM {GROUPS} GROUP BY city""",
    f"SELECT max(s) FROM (SELECT sum(fares) s FROM (FROM {GROUPS} ORDER BY ALL LIMIT 30) GROUP BY city)",
]


@pytest.mark.parametrize(
    "query", [*QUERIES, *(pytest.param(q, marks=pytest.mark.slow) for q in MORE_QUERIES)]
)
def test_later_steps_see_the_merged_groups(plain_db, tmp_path, query):
    with duckdb.connect() as rival:
        rival.from_arrow(trips(1)).union(rival.from_arrow(trips(2))).to_view("t")
        want = rival.sql(query).to_arrow_table()
    for day in (1, 2):
        plain_db.register("t", trips(day)).sql(query).partial().save(tmp_path / f"{day}.partial")
    assert_same_table(plain_db.finalize(str(tmp_path / "*.partial")).to_arrow_table(), want)


def test_parts_must_have_the_same_later_steps(plain_db):
    plain_db.register("t", trips(1))
    parts = [plain_db.sql(QUERIES[0].replace("DESC", order)).partial() for order in ("DESC", "ASC")]
    with pytest.raises(pelton.DataError, match="finishing steps"):
        plain_db.merge(parts)
    with pytest.raises(pelton.ProgrammingError, match="trim_to can't tell"):
        plain_db.sql(f"{QUERIES[0]} ORDER BY 2").partial(trim_to=1)
