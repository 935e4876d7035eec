"""`delta_scan`, and a folder that is read by its name."""

from collections.abc import Mapping, Sequence
from typing import Annotated

from pelton.io.filesystem.locations import Location, locate
from pelton.io.filesystem.options import ANYTHING, Options
from pelton.io.filesystem.stores import path_of
from pelton.io.lakes.delta_definitions import declared_types, definition_of
from pelton.io.lakes.delta_log import DeltaLog, latest_log
from pelton.io.lakes.table import LakeTable
from pelton.planner.common.allowed import Between
from pelton.planner.common.frozen import frozen
from pelton.planner.errors import BinderException
from pelton.planner.logical.tables import Field


@frozen
class _Options(Options):
    ignored = ("pushdown_partition_info", "pushdown_filters")
    lacking = ("filename", "file_row_number", "delta_file_number")

    version: Annotated[int | None, Between(0, whole=True)] = None
    filesystem: Annotated[object, ANYTHING] = None


def delta_scan(name: str, arguments: Sequence[object], given: Mapping[str, object]) -> LakeTable:
    if len(arguments) != 1:
        raise BinderException(f"{name}() takes the path of one table")
    options = _Options.of(f"{name}()", given)
    return delta_table(name, locate(path_of(arguments[0]), options.filesystem), options.version)


def delta_table(name: str, location: Location, version: int | None = None) -> LakeTable:
    log = latest_log(location) if version is None else DeltaLog(location, version)
    declared = declared_types(definition_of(log))
    fields = [Field(each.name, declared.get(each.name, each.type)) for each in log.snapshot.fields]
    return LakeTable(name, log.snapshot, fields)
