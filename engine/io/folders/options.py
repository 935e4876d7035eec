"""The options that every reader of files takes."""

from typing import Annotated, Any

from pelton.io.filesystem.options import ANYTHING, TEXT, Checked, Options
from pelton.planner.common.allowed import SWITCH
from pelton.planner.common.frozen import frozen
from pelton.planner.types import SqlType

Typed = tuple[tuple[str, SqlType], ...]


def type_named(text: Any) -> SqlType:
    from pelton.planner.binder import named_type

    return named_type(str(TEXT.parse(text)))


def typed(columns: Any) -> Typed:
    return tuple((str(name), type_named(type)) for name, type in columns.items())


def _column_name(value: object) -> object:
    return value if isinstance(value, str) and value else "filename" if SWITCH.parse(value) else ""


TYPED = Checked("names with types, as in {'id': 'BIGINT'}", typed)


@frozen
class FileOptions(Options):
    union_by_name: Annotated[bool, SWITCH] = False
    filename: Annotated[str, Checked("true, false or the name of a column", _column_name)] = ""
    hive_partitioning: Annotated[bool | None, SWITCH] = None
    hive_types: Annotated[Typed, TYPED] = ()
    hive_types_autocast: Annotated[bool, SWITCH] = True
    filesystem: Annotated[object, ANYTHING] = None
