import duckdb
import pandas as pd
from duckdb import CaseExpression, ColumnExpression, ConstantExpression, FunctionExpression, StarExpression

frame = pd.DataFrame({"a": [1, 2, 3, 4], "b": [True, None, False, True], "c": ["x", "yy", "zzz", None]})
size = CaseExpression(ColumnExpression("a") > 2, ConstantExpression("big")).otherwise(
    ConstantExpression("small")
)
result = (
    duckdb.from_df(frame)
    .select(
        StarExpression(exclude=["b"]), size.alias("size"), FunctionExpression("len", ColumnExpression("c"))
    )
    .filter(ColumnExpression("a").isin(1, 3, 4))
    .sort(ColumnExpression("a").desc())
)
result.show()
