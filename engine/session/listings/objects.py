"""Lists databases, schemas and sequences."""

from collections.abc import Iterator

from pelton.planner.binder.scope.schemas import place_of
from pelton.planner.logical.catalog import DATABASE, MAIN, TEMPORARY, Place
from pelton.planner.logical.external import part_name
from pelton.session.external.names import connector_of
from pelton.session.listings.survey import SYSTEM, Row, Survey, oid, place_facts
from pelton.session.transactions.entries import OUTLASTING


def databases(survey: Survey) -> Iterator[Row]:
    attached = [entry.name for entry in survey.entries.values() if entry.kind == "database"]
    for name in (*_first(survey), *attached, SYSTEM.database, TEMPORARY):
        stored = survey.database.warehouses.get(name.lower())
        connector = connector_of(survey.entries, part_name(name))
        source = connector or stored
        yield place_facts(Place(name)) | {
            "internal": name in (SYSTEM.database, TEMPORARY),
            "path": source and source.path,
            "type": connector.type if connector else "pelton",
            "readonly": bool(source and source.is_read_only),
            "encrypted": False,
            "options": [],
        }


def _first(survey: Survey) -> list[str]:
    """A connection to a stored database has one in memory too, which is listed only once it is used."""
    elsewhere = tuple(
        f"{key[0]}." for key in [*survey.entries, (TEMPORARY, "database")] if key[1] == "database"
    )
    is_listed = not survey.database.transactions.home or any(
        not (f"{key[0]}.".startswith(elsewhere) or entry.is_registered or key[1] in OUTLASTING)
        for key, entry in survey.entries.items()
    )
    return [DATABASE] * is_listed


def schemas(survey: Survey) -> Iterator[Row]:
    own = [
        place_of(entry.name, survey.catalog) for entry in survey.entries.values() if entry.kind == "schema"
    ]
    system = [SYSTEM._replace(schema=name) for name in ("information_schema", MAIN, "pg_catalog")]
    for place in sorted([*map(Place, _first(survey)), Place(TEMPORARY), *own, *system]):
        yield place_facts(place) | {"oid": oid(*place), "internal": place.schema == MAIN or place in system}


def sequences(survey: Survey) -> Iterator[Row]:
    for found in survey.found("sequence"):
        assert found.entry.as_sequence
        counter = found.entry.as_sequence.counter
        start, increment, least, greatest, cycles = counter.progression
        yield found.facts("sequence") | {
            "start_value": start,
            "min_value": least,
            "max_value": greatest,
            "increment_by": increment,
            "cycle": cycles,
            "last_value": counter.last,
            "sql": f"CREATE SEQUENCE {found.sql_name} INCREMENT BY {increment} MINVALUE {least} "
            f"MAXVALUE {greatest} START {counter.value(counter.drawn)} {'CYCLE' if cycles else 'NO CYCLE'};",
        }
