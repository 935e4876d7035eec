"""Five TPC-H queries in Dask DataFrame, with the columns of those in `examples/tpch/`.

It reads a copy of the data in the form that suits it: doubles for decimals, timestamps for dates, and files
of about 2 million rows.
"""

from collections.abc import Callable, Mapping
from pathlib import Path

import dask.dataframe as dd
import duckdb
import pandas as pd

Read = Callable[[str], dd.DataFrame]
_EASIER_TYPES = {"decimal": "DOUBLE", "date": "TIMESTAMP"}


def copy_tables(tables: Mapping[str, Path], folder: Path) -> None:
    folder.mkdir()
    for name in ("lineitem", "orders", "customer", "supplier", "nation", "region"):
        table = duckdb.read_parquet(str(tables[name]))
        pairs = [(c, type) for c, type in zip(table.columns, table.types, strict=True) if "comment" not in c]
        columns = ", ".join(f"{c}::{_EASIER_TYPES.get(type.id, type)} AS {c}" for c, type in pairs)
        options = "FORMAT parquet, ROW_GROUP_SIZE 500000, ROW_GROUPS_PER_FILE 4"
        duckdb.sql(f"COPY (SELECT {columns} FROM '{tables[name]}') TO '{folder / name}' ({options})")


def _with_revenue(lines: dd.DataFrame) -> dd.DataFrame:
    return lines.assign(revenue=lines.l_extendedprice * (1 - lines.l_discount))


def _in_1994(days: dd.Series) -> dd.Series:
    return (days >= pd.Timestamp("1994-01-01")) & (days <= pd.Timestamp("1994-12-31"))


def q01(read: Read) -> pd.DataFrame:
    lines = read("lineitem")
    lines = _with_revenue(lines[lines.l_shipdate <= pd.Timestamp("1998-09-02")])
    lines = lines.assign(charged=lines.revenue * (1 + lines.l_tax))
    totals = {f"{c}_sum": (c, "sum") for c in ("l_quantity", "l_extendedprice", "revenue", "charged")}
    means = {f"{c}_mean": (c, "mean") for c in ("l_quantity", "l_extendedprice", "l_discount")}
    groups = lines.groupby(["l_returnflag", "l_linestatus"])
    return groups.agg(**totals, **means, lines=("l_quantity", "count")).compute().sort_index().reset_index()


def q03(read: Read) -> pd.DataFrame:
    day, lines, orders, customers = pd.Timestamp("1995-03-15"), *map(read, ("lineitem", "orders", "customer"))
    builders = customers[customers.c_mktsegment == "BUILDING"]
    orders = orders[orders.o_orderdate < day].merge(builders, left_on="o_custkey", right_on="c_custkey")
    lines = orders.merge(lines[lines.l_shipdate > day], left_on="o_orderkey", right_on="l_orderkey")
    totals = _with_revenue(lines).groupby(["o_orderkey", "o_orderdate", "o_shippriority"]).revenue.sum()
    best = totals.reset_index().nlargest(10, "revenue").compute()
    return best[["o_orderkey", "revenue", "o_orderdate", "o_shippriority"]]


def q05(read: Read) -> pd.DataFrame:
    regions, orders = read("region"), read("orders")
    nations = read("nation").merge(
        regions[regions.r_name == "ASIA"], left_on="n_regionkey", right_on="r_regionkey"
    )
    rows = (
        nations.merge(read("customer"), left_on="n_nationkey", right_on="c_nationkey")
        .merge(orders[_in_1994(orders.o_orderdate)], left_on="c_custkey", right_on="o_custkey")
        .merge(read("lineitem"), left_on="o_orderkey", right_on="l_orderkey")
        .merge(read("supplier"), left_on=["l_suppkey", "n_nationkey"], right_on=["s_suppkey", "s_nationkey"])
    )
    totals = _with_revenue(rows).groupby("n_name").revenue.sum().compute()
    return totals.sort_values(ascending=False).reset_index()


def q06(read: Read) -> pd.DataFrame:
    lines = read("lineitem")
    is_near = (lines.l_discount >= 0.05) & (lines.l_discount <= 0.07)
    lines = lines[_in_1994(lines.l_shipdate) & is_near & (lines.l_quantity < 24)]
    return pd.DataFrame([(lines.l_discount * lines.l_extendedprice).sum().compute()])


def q18(read: Read) -> pd.DataFrame:
    totals = read("lineitem").groupby("l_orderkey").l_quantity.sum(split_out=True).reset_index()
    rows = (
        totals[totals.l_quantity > 300]
        .merge(read("orders"), left_on="l_orderkey", right_on="o_orderkey")
        .merge(read("customer"), left_on="o_custkey", right_on="c_custkey")
    )
    rows = rows[["c_name", "c_custkey", "o_orderkey", "o_orderdate", "o_totalprice", "l_quantity"]]
    return rows.nlargest(100, "o_totalprice").compute()


QUERIES = {query.__name__: query for query in (q01, q03, q05, q06, q18)}


def answer(name: str, folder: Path) -> pd.DataFrame:
    return QUERIES[name](lambda table: dd.read_parquet(folder / table, filesystem="arrow"))
