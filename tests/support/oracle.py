"""Compares Pelton's answers with DuckDB's."""

import math
import os

import duckdb
import pyarrow as pa
import pyarrow.compute as pc


def assert_same_answer(db, sql, tables=None, *, ordered=False, names=False, rivals_sql=None):
    """`tables` are registered in both engines. Values and Arrow types must agree; floats within rounding."""
    with duckdb.connect() as rival:
        for name, source in (tables or {}).items():
            db.register(name, source)
            if isinstance(source, pa.Table):
                rival.register(name, source)
            else:
                rival.read_parquet(str(source)).to_view(name)
        want = rival.sql(rivals_sql or sql).to_arrow_table()
    # Pelton shows paths with `/` on every system. The escapes of a line's end stay.
    for at, name in enumerate(want.column_names if os.sep != "/" else ()):
        if name in ("file", "file_name", "filename", "Prompt") and want[at].type == pa.string():
            want = want.set_column(
                at, name, pc.replace_substring_regex(want[at], r"\\([^rn]|[rn][^'\\])", r"/\1")
            )
    got = db.sql(sql).to_arrow_table()
    assert_same_table(got, want, ordered=ordered, context=sql)
    assert not names or got.column_names == want.column_names
    return got


def assert_same_table(got, want, *, ordered=False, context=""):
    got.validate(full=True)
    assert list(map(_logical, got.schema.types)) == list(map(_logical, want.schema.types)), context
    assert got.num_rows == want.num_rows, context
    if got.rename_columns(want.column_names).equals(want) or _plainly_agree(got, want, ordered=ordered):
        return
    ours, theirs = _rows(got), _rows(want)
    if not ordered:
        ours, theirs = sorted(ours, key=_sort_key), sorted(theirs, key=_sort_key)
    for position, (our_row, their_row) in enumerate(zip(ours, theirs, strict=True)):
        assert all(map(_same, our_row, their_row)), f"row {position}: {our_row} != {their_row}\n{context}"


def _plainly_agree(got, want, *, ordered):
    """Whether whole columns show it, which is far quicker than rows. If not, the rows decide."""
    try:
        tables = [pa.table(t.columns, names=list(map(str, range(t.num_columns)))) for t in (got, want)]
        keys = sorted(tables[0].schema, key=lambda field: pa.types.is_floating(field.type))
        ours, theirs = (
            tables if ordered else (t.sort_by([(k.name, "ascending") for k in keys]) for t in tables)
        )
        return all(map(_same_column, ours.columns, theirs.columns))
    except pa.ArrowException:
        return False


def _same_column(ours, theirs):
    if not pa.types.is_floating(ours.type):
        return ours.equals(theirs)
    return all(map(_same, ours.to_pylist(), theirs.to_pylist()))


def _logical(type):
    if type in (pa.large_string(), pa.string_view()):
        return pa.string()
    return pa.binary() if type in (pa.large_binary(), pa.binary_view()) else type


def _rows(table):
    return list(zip(*map(_values, table.columns), strict=True))


def _values(column):
    """Dates and timestamps as integers, since Python's cover fewer years."""
    if pa.types.is_date32(column.type):
        return column.cast(pa.int32()).to_pylist()
    return (column.cast(pa.int64()) if pa.types.is_timestamp(column.type) else column).to_pylist()


def _sort_key(row):
    exact = [repr(value) for value in row if value is not None and not isinstance(value, float)]
    floats = [f"{value + 0.0:.6e}" for value in row if isinstance(value, float)]
    return [value is None for value in row], exact, floats


def _same(ours, theirs):
    if isinstance(ours, float) and isinstance(theirs, float):
        return math.isclose(ours, theirs, rel_tol=1e-9, abs_tol=1e-12) or (
            math.isnan(ours) and math.isnan(theirs)
        )
    return ours == theirs
