"""Changes to another database. Each is one transaction there, so one that fails leaves nothing."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import pyarrow as pa

from pelton.io.databases.columns import Relation, identifier
from pelton.io.databases.connector import Connector, Target
from pelton.planner.common.interrupts import heed
from pelton.planner.errors import NotImplementedException
from pelton.planner.logical.catalog import Constraints
from pelton.planner.logical.tables import Field

# An interrupt is noticed between batches, so none may take long.
_MOST_BATCH_ROWS = 65_536


class Rows(NamedTuple):
    targets: Sequence[Target]
    batches: Iterable[pa.RecordBatch]


def write(connector: Connector, relation: Relation, definitions: Sequence[str], rows: Rows | None) -> int:
    """Run the statements in `definitions`, then add the rows, and return how many the table has taken."""
    with connector.transaction() as link:
        for statement in definitions:
            link.run(statement)
        count = connector.insert(link, relation, rows.targets, _in_parts(rows.batches)) if rows else 0
        heed()
        link.finish("COMMIT")
    return count


def _in_parts(batches: Iterable[pa.RecordBatch]) -> Iterable[pa.RecordBatch]:
    for batch in batches:
        for start in range(0, len(batch), _MOST_BATCH_ROWS):
            heed()
            yield batch.slice(start, _MOST_BATCH_ROWS)


def dropping(relation: Relation) -> str:
    return f"DROP {'VIEW' if relation.is_view else 'TABLE'} {relation.sql}"


def creating(connector: Connector, relation: Relation, fields: Sequence[Field], own: Constraints) -> str:
    if own.defaults or own.checks or own.foreign_keys or any(field.formula for field in fields):
        raise NotImplementedException(
            "DEFAULT, CHECK, a foreign key or a generated column in another database is not supported"
        )
    connector.check_name(relation.name)
    names = [identifier(field.name) for field in fields]
    parts = [
        f"{names[at]} {connector.declaration(field)}{' NOT NULL' * (at in own.required)}"
        for at, field in enumerate(fields)
    ]
    for key, label in zip(own.keys, own.key_names, strict=True):
        kind = "PRIMARY KEY" if key == own.primary_key else "UNIQUE"
        lead = f"CONSTRAINT {identifier(label)} " if label else ""
        parts.append(f"{lead}{kind} ({', '.join(names[at] for at in key)})")
    return f"CREATE TABLE {relation.sql} ({', '.join(parts)})"
