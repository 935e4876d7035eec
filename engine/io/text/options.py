"""The options that CSV and JSON share."""

import codecs
from typing import Annotated, Any

from pelton.io.filesystem.options import FORMAT, Checked
from pelton.io.folders.options import TYPED, FileOptions, Typed
from pelton.planner.common.allowed import SWITCH, Between
from pelton.planner.common.frozen import frozen


def _encoding(name: Any) -> str:
    "a".encode(name)  # Not every codec is one of text.
    return codecs.lookup(name).name


ENCODING = Checked("the name of an encoding, such as 'utf-16' or 'cp1251'", _encoding)


@frozen
class TextOptions(FileOptions):
    columns: Annotated[Typed, TYPED] = ()
    encoding: Annotated[str, ENCODING] = ""
    dateformat: Annotated[str, FORMAT, "date_format"] = ""
    timestampformat: Annotated[str, FORMAT, "timestamp_format"] = ""
    sample_size: Annotated[int, Between(-1, whole=True)] = 0
    max_line_size: Annotated[
        int, Between(1, 1 << 29, whole=True), "maximum_line_size", "maximum_object_size"
    ] = 2_000_000
    ignore_errors: Annotated[bool, SWITCH] = False
    store_rejects: Annotated[bool, SWITCH] = False

    @property
    def rejects_rows(self) -> bool:
        return self.ignore_errors or self.store_rejects
