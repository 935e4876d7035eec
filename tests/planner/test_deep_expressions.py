"""Expressions that nest deeply must plan, travel to workers and run in reasonable time."""

import sys
from functools import reduce

import pyarrow as pa
import pytest
from oracle import assert_same_answer

TABLE = pa.table({"a": [1, 2, None, 4], "b": [5, None, 7, 8], "s": ["x", "", "yz", None]})
LONG_SUM = " + ".join(["a", "b"] * 250)


def nested(pattern, depth, innermost):
    return reduce(lambda inner, _: pattern.format(inner), range(depth), innermost)


QUERIES = {
    "sum": f"SELECT {LONG_SUM} AS x FROM t",
    "text": f"SELECT {' || '.join(['s'] * 300)} AS x FROM t",
    "aggregate": f"SELECT sum({LONG_SUM}) AS x FROM t",
    "filter": f"SELECT a FROM t WHERE {LONG_SUM} > 2000",
    "coalesce": f"SELECT {nested('coalesce({}, b) + 1', 24, 'a')} AS x FROM t",
}


@pytest.mark.parametrize("name", QUERIES)
def test_answer_is_duckdbs_and_the_recursion_limit_is_restored(db, name):
    limit = sys.getrecursionlimit()
    assert_same_answer(db, QUERIES[name], {"t": TABLE})
    assert sys.getrecursionlimit() == limit
