"""Sets up SQLAlchemy's dialect suite, which finds this module by its name."""

from functools import cache
from typing import Any

from sqlalchemy import MetaData, event, exists
from sqlalchemy.engine import URL, Connection, Engine
from sqlalchemy.testing import provision

import pelton


@cache
def _database(url: URL) -> pelton.Connection:
    """The suite expects all its engines to see one database, with two schemas besides the first."""
    database = pelton.connect(config=url.query)
    database.execute("CREATE SCHEMA test_schema; CREATE SCHEMA test_schema_2")
    return database


def _share_database(url: URL, engine: Engine, options: object, scope: object) -> None:
    def replace_options(dialect: object, record: object, arguments: object, given: dict[str, Any]) -> None:
        given.clear()
        given.update(database=":memory:", connection=_database(engine.url))

    event.listen(engine, "do_connect", replace_options)


def _temporary_table_options(config: object, engine: Engine) -> dict[str, list[str]]:
    return {"prefixes": ["TEMPORARY"]}


def _use_schema(config: object, connection: Any, schema: str) -> None:
    connection.execute("SET schema = ?", [schema])
    connection.commit()


def _empty_tables(connection: Connection, config: object, metadata: MetaData) -> None:
    """As in DuckDB, one DELETE can't take both a row and another of its table that refers to it."""
    for table in metadata.tables.values():
        for key in (key for key in table.foreign_keys if key.column.table is table):
            referring = table.alias().c[key.parent.key]
            leaves = table.delete().where(~exists().where(referring == key.column))
            while connection.execute(leaves).rowcount:
                pass
    provision.delete_from_all_tables.call_original(connection, config, metadata)


provision.delete_from_all_tables.for_db("pelton")(_empty_tables)
provision.post_configure_testing_engine.for_db("pelton")(_share_database)
provision.temp_table_keyword_args.for_db("pelton")(_temporary_table_options)
provision.set_default_schema_on_connection.for_db("pelton")(_use_schema)
