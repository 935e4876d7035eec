import json
from pathlib import Path

import duckdb

events = [
    {
        "id": n,
        "user": {"name": f"u{n % 3}", "plan": "pro" if n % 2 else None},
        "tags": ["a", "b", "c"][: n % 4],
    }
    for n in range(12)
]
Path("events.jsonl").write_text("\n".join(map(json.dumps, events)))

log = duckdb.read_json("events.jsonl")
print(log.types)
duckdb.sql("""
    SELECT user.name, tag, count(*) AS n
    FROM (SELECT user, unnest(tags) AS tag FROM log) GROUP BY ALL ORDER BY ALL
""").show()
print(duckdb.sql("SELECT to_json(user) ->> 'plan', len(tags) FROM log ORDER BY id LIMIT 3").fetchall())
