"""The options of `read_xlsx`. Whatever isn't given is detected."""

from typing import Annotated

from pelton.io.excel.areas import Area, area_of
from pelton.io.filesystem.options import TEXT, TEXTS, Checked
from pelton.io.folders.options import FileOptions
from pelton.planner.common.allowed import SWITCH
from pelton.planner.common.frozen import frozen


@frozen
class ExcelOptions(FileOptions):
    sheet: Annotated[str | None, TEXT] = None
    range: Annotated[Area | None, Checked("cells such as 'B3:D20', 'B3:D' or 'B:D'", area_of)] = None
    header: Annotated[bool | None, SWITCH] = None
    all_varchar: Annotated[bool, SWITCH] = False
    ignore_errors: Annotated[bool, SWITCH] = False
    stop_at_empty: Annotated[bool | None, SWITCH] = None
    empty_as_varchar: Annotated[bool, SWITCH] = True
    normalize_names: Annotated[bool, SWITCH] = False
    nullstr: Annotated[tuple[str, ...], TEXTS, "null"] = ()
    skip_empty_rows: Annotated[bool | None, SWITCH] = None
    skip_totals: Annotated[bool | None, SWITCH] = None
    fill_merged: Annotated[bool | None, SWITCH] = None
