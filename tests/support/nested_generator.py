"""Random queries over Parquet files of lists, structs and maps, whose parts stand in for plain columns."""

import random

from query_generator import CONSTANTS, TABLE_ROWS, QueryGenerator

# A list is a list of its element, a map a pair, and a struct a dict.
COLUMNS = {
    "st": {"i": "INTEGER", "s": "VARCHAR", "deep": {"d": "DECIMAL(4,1)", "l": ["BIGINT"]}},
    "l": ["INTEGER"],
    "ls": [{"j": "BIGINT", "words": ["VARCHAR"]}],
    "m": ("VARCHAR", "INTEGER"),
}
PARTS = {
    "number": [
        *("{}.st.i", "{}.st.deep.d", "{}.st.deep.l[1]", "len({}.st.deep.l)", "{}.l[1]", "{}.l[-1]"),
        *(
            "len({}.l)",
            "list_max({}.l)",
            "{}.ls[2].j",
            "len({}.ls[1].words)",
            "{}.m['a']",
            "len(map_keys({}.m))",
        ),
        "list_transform({}.ls, lambda e: e.j + 1)[1]",
    ],
    "text": ["{}.st.s", "{}.ls[1].words[1]", "map_keys({}.m)[1]", "{}.st.deep::VARCHAR", "{}.ls::VARCHAR"],
}
SOURCES = [
    *["{0}"] * 5,
    "(FROM {0} UNION ALL FROM {1})",
    "(SELECT DISTINCT * FROM {0})",
    "(SELECT a.st, a.m, b.l, b.ls FROM {0} a LEFT JOIN {1} b ON a.st.i = b.l[1])",
    "(SELECT * REPLACE ([unnest(ls)] AS ls) FROM {0})",
    "(WITH c AS MATERIALIZED (FROM {0}) FROM c WHERE st.i > 0 UNION ALL FROM c WHERE len(l) > 1)",
]


def type_of(shape):
    if isinstance(shape, dict):
        return f"STRUCT({', '.join(f'{name} {type_of(own)}' for name, own in shape.items())})"
    if isinstance(shape, tuple):
        return f"MAP({', '.join(shape)})"
    return shape if isinstance(shape, str) else f"{type_of(shape[0])}[]"


def value_of(shape, draw):
    if draw.random() < 0.15:
        return f"NULL::{type_of(shape)}"
    if isinstance(shape, dict):
        text = "{" + ", ".join(f"'{name}': {value_of(own, draw)}" for name, own in shape.items()) + "}"
    elif isinstance(shape, tuple):
        keys = draw.sample(CONSTANTS[shape[0]], draw.randrange(3))
        text = "MAP {" + ", ".join(f"{key}: {value_of(shape[1], draw)}" for key in keys) + "}"
    elif isinstance(shape, list):
        text = f"[{', '.join(value_of(shape[0], draw) for _ in range(draw.randrange(4)))}]"
    else:
        text = draw.choice(CONSTANTS[shape])
    return f"({text})::{type_of(shape)}"


def file_definitions(seed, oracle, folder):
    """Have DuckDB write each table, and yield the statements that name them."""
    draw = random.Random(seed)
    for name, count in TABLE_ROWS.items():
        rows = [", ".join(value_of(shape, draw) for shape in COLUMNS.values()) for _ in range(count or 1)]
        values = f"FROM (VALUES ({'), ('.join(rows)})) AS x({', '.join(COLUMNS)}) LIMIT {count}"
        oracle.sql(f"COPY ({values}) TO '{folder}/{name}.parquet' (PARQUET_VERSION v{draw.choice('12')})")
        yield f"CREATE VIEW {name} AS FROM '{folder}/{name}.parquet'"


class NestedGenerator(QueryGenerator):
    def stored_table(self, source, alias):
        source = self.pick(*SOURCES).format(source, self.pick(*"tuv"))
        parts = [
            (kind, self.random.sample(PARTS[kind], count)) for kind, count in (("number", 3), ("text", 1))
        ]
        return f"{source} {alias}", [(part.format(alias), kind) for kind, own in parts for part in own]
