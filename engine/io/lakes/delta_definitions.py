"""What Pelton knows of a Delta Lake table beyond its log: the types that Delta lacks, and constraints.

A *definition* is a JSON file that never changes. The commit that needs it has its number as a marker, so both
take effect in one step, and an old version of the table still finds its own.
"""

import json
from collections.abc import Mapping
from functools import partial
from typing import Any

from pelton.io.filesystem.locations import Location
from pelton.io.filesystem.stores import failing_as
from pelton.io.lakes.delta_log import DeltaLog
from pelton.io.lakes.delta_types import Json, held_as
from pelton.planner.errors import InvalidDataError, NotImplementedException
from pelton.planner.types import SqlType

FORMAT = 1
APPLICATION, FOLDER = "pelton", "_pelton"


def definition_name(number: int) -> str:
    return f"{FOLDER}/{number}.json"


def encoded(document: Json) -> bytes:
    return json.dumps({"format": FORMAT, **document}, indent=1, ensure_ascii=False).encode() + b"\n"


def decoded(content: bytes, path: str) -> dict[str, Any]:
    try:
        document: dict[str, Any] = json.loads(content)
        format = document.pop("format")
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InvalidDataError(f'"{path}" is damaged') from None
    if format != FORMAT:
        raise NotImplementedException(f'"{path}" is in format {format}, which needs a later Pelton')
    return document


def definition_of(log: DeltaLog) -> dict[str, Any] | None:
    """Return the table's definition, unless it has none or another tool has replaced the columns since."""
    if (number := log.marker(APPLICATION)) is None:
        return None
    path = f"{log.location.path}/{definition_name(number)}"
    definition = decoded(_content(log.location._replace(path=path)), path)
    stored = {field.name: field.type for field in log.snapshot.fields}
    is_kept = all(stored.get(name) is held_as(type) for name, type in declared_types(definition).items())
    return definition if is_kept else None


def declared_types(definition: Json | None) -> Mapping[str, SqlType]:
    """Return the types of the columns that are stored, which all are but the generated ones."""
    from pelton.planner.binder import named_type

    columns = definition["columns"] if definition else ()
    return {each["name"]: named_type(each["type"]) for each in columns if "formula" not in each}


def _content(location: Location) -> bytes:
    path, store = location
    opening: Any = (
        partial(store.filesystem.open_input_stream, store.inner(path)) if store else partial(open, path, "rb")
    )
    with failing_as("read", path), opening() as file:
        content: bytes = file.read()
    return content
