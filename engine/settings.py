"""Settings. `connect`, SET, RESET and the reference page all read these fields."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Annotated, get_args

from pelton import resources
from pelton.kernels.native.store import default_directory
from pelton.planner.allowed import SWITCH, Allowed, Between, OneOf
from pelton.planner.errors import ProgrammingError, suggestion
from pelton.setting_values import Folder, Size, ZoneName

_MEMORY_SHARE = 0.7
DEFAULT_TABLE_BYTES = 4_000_000


@dataclass(frozen=True)
class Doc:
    """`default` describes one that isn't a constant. A `reserved` setting is checked, but changes nothing."""

    text: str
    default: str | None = None
    alias: str | None = None
    reserved: bool = False


@dataclass(frozen=True)
class Settings:
    workers: Annotated[
        int,
        Between(1, 1024, whole=True),
        Doc("How many tasks run at once. May exceed the CPUs.", "the usable CPUs", alias="threads"),
    ] = field(default_factory=resources.usable_cpus)
    executor: Annotated[
        str,
        OneOf("auto", "processes", "threads"),
        Doc(
            "'auto' takes processes, except for small inputs and data that is in the caller's memory. "
            "Plain Python gets processes even then, if it can be sent to them."
        ),
    ] = "auto"
    memory_limit: Annotated[
        int,
        Size(least=1),
        Doc("The working memory of all processes together.", f"{_MEMORY_SHARE:.0%} of usable memory"),
    ] = field(default_factory=lambda: int(resources.usable_memory_bytes() * _MEMORY_SHARE))
    cache_directory: Annotated[
        str, Folder(), Doc("Where compiled kernels are kept.", "`$PELTON_CACHE_DIR`, else `~/.cache/pelton`")
    ] = field(default_factory=default_directory)
    fusion: Annotated[
        str,
        OneOf("auto", "always", "never"),
        Doc("'auto' fuses operations into one kernel when it is cached, or when that repays its compile."),
    ] = "auto"
    preserve_order: Annotated[
        bool, SWITCH, Doc("Whether rows keep their source order.", alias="preserve_insertion_order")
    ] = True
    partial_aggregation: Annotated[
        str,
        OneOf("adaptive", "always", "never"),
        Doc("Whether workers aggregate their rows before the merge. 'adaptive' does while that pays."),
    ] = "adaptive"
    partial_aggregation_probe_rows: Annotated[
        int, Between(1, whole=True), Doc("Rows that a worker sees before it judges.")
    ] = 100_000
    partial_aggregation_probe_ratio: Annotated[
        float, Between(0, 1), Doc("Skip at or above this many groups per row.")
    ] = 0.8
    partial_aggregation_max_table_size: Annotated[
        int | None,
        Size(),
        Doc(
            "A worker emits its groups and starts afresh past this size; 0 never does. "
            "Unless it is set, 'adaptive' may outgrow it.",
            f"`'{DEFAULT_TABLE_BYTES // 10**6}MB'`",
        ),
    ] = None
    limit_early_stop: Annotated[bool, SWITCH, Doc("Whether a satisfied LIMIT stops the work below it.")] = (
        True
    )
    limit_safety_factor: Annotated[
        float, Between(1), Doc("Stop at (offset + limit) times this many rows.")
    ] = 1.0
    scan_shuffle_strategy: Annotated[
        str,
        OneOf("cost_based", "always", "disabled"),
        Doc("When a round-robin exchange spreads a scan's rows over the workers."),
    ] = "cost_based"
    scan_shuffle_parallelism_threshold: Annotated[
        float, Between(0, 1), Doc("'cost_based' adds no exchange at or above this parallelism factor.")
    ] = 0.9
    projection_pushdown_through_exchange: Annotated[
        str,
        OneOf("cost_based", "always", "skip_if_table_scan", "skip_if_remote", "skip_if_remote_on_table_scan"),
        Doc("Which projections move below an exchange."),
    ] = "cost_based"
    temp_directory: Annotated[str, Folder(), Doc("Where data spills.", "the system's", reserved=True)] = ""
    progress: Annotated[str | bool, OneOf("auto", True, False), Doc("A progress bar.", reserved=True)] = (
        "auto"
    )
    TimeZone: Annotated[
        str, ZoneName(), Doc("The zone in which a TIMESTAMPTZ is read and shown.", "the system's")
    ] = ""
    local_shuffle: Annotated[
        bool, SWITCH, Doc("Whether a graph function's consumer may read its output in place.")
    ] = True

    def changed(self, values: Mapping[str, object]) -> "Settings":
        parsed = {}
        for spelling, value in values.items():
            name = _name(spelling)
            allowed = DECLARATIONS[name][0]
            try:
                parsed[name] = allowed.parse(value)
            except (ValueError, OverflowError):
                raise ProgrammingError(f'The setting "{name}" must be {allowed}, not {value!r}') from None
        return replace(self, **parsed)  # type: ignore[arg-type]

    def reset(self, spelling: str) -> "Settings":
        name = _name(spelling)
        return replace(self, **{name: getattr(Settings(), name)})


DECLARATIONS: dict[str, tuple[Allowed, Doc]] = {
    setting.name: get_args(setting.type)[1:] for setting in fields(Settings)
}
_NAMES = {
    spelling.lower(): name
    for name, (_, doc) in DECLARATIONS.items()
    for spelling in (name, doc.alias)
    if spelling
}


def _name(spelling: str) -> str:
    if spelling.lower() not in _NAMES:
        raise ProgrammingError(
            f'There is no setting "{spelling}".{suggestion(spelling, _NAMES)} '
            f"The settings are: {', '.join(DECLARATIONS)}"
        )
    return _NAMES[spelling.lower()]
