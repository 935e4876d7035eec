"""Settings. `connect`, SET, RESET and the reference page all read these fields."""

from collections.abc import Mapping
from dataclasses import field, fields, replace
from typing import TYPE_CHECKING, Annotated, get_args

from pelton.config.foreign_settings import is_tuning, refuse_if_lacking
from pelton.config.setting_values import Executor, Folder, Size, ZoneName
from pelton.kernels.compiler.store import default_directory
from pelton.kernels.functions.clock import system_zone
from pelton.memory.budget import SharedLimit
from pelton.planner.common.allowed import SWITCH, Allowed, Between, OneOf, Phrase
from pelton.planner.common.frozen import frozen
from pelton.planner.errors import (
    CatalogException,
    InvalidInputException,
    NotImplementedException,
    suggestion,
)
from pelton.planner.logical.catalog import Conventions
from pelton.platform import resources

if TYPE_CHECKING:
    from distributed import Client

_MEMORY_SHARE = 0.7
DEFAULT_TABLE_BYTES = 4_000_000

# DuckDB has ways of its own to show these.
_SHOWN_OTHERWISE = ("memory_limit", "default_order", "temp_directory")
# Whether NULLs come first when a key ascends, and when it descends.
_NULL_ORDERS = {
    "nulls_last": (False, False),
    "nulls_first": (True, True),
    (_AS_LEAST := "nulls_first_on_asc_last_on_desc"): (True, False),
    (_AS_GREATEST := "nulls_last_on_asc_first_on_desc"): (False, True),
}


@frozen
class Doc:
    """A setting's text for the manual. `default` describes a default that isn't a constant."""

    text: str
    default: str | None = None
    alias: str | None = None


@frozen
class Settings:
    workers: Annotated[
        int,
        Between(1, 1024, whole=True),
        Doc("How many tasks run at once. May exceed the CPUs.", "the usable CPUs", alias="threads"),
    ] = field(default_factory=resources.usable_cpus)
    executor: Annotated[
        "str | Client",
        Executor("auto", "processes", "threads"),
        Doc(
            "'auto' takes processes, except for small inputs and data that is in the caller's memory. "
            "Plain Python gets processes even then, if it can be sent and isn't over in a moment. "
            "A Dask client runs queries [on its cluster](cluster.md)."
        ),
    ] = "auto"
    memory_limit: Annotated[
        int,
        Size(least=1),
        Doc(
            "The working memory of all processes together. Connections that don't set it share the default.",
            f"{_MEMORY_SHARE:.0%} of usable memory",
            alias="max_memory",
        ),
    ] = field(default_factory=lambda: SharedLimit(resources.usable_memory_bytes() * _MEMORY_SHARE))
    cache_directory: Annotated[
        str,
        Folder(),
        Doc("Where compiled kernels are kept.", "`$PELTON_CACHE_DIR`, else among the user's caches"),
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
    temp_directory: Annotated[
        str,
        Folder(),
        Doc("Where data spills, and where downloads and some writes are staged.", "the system's"),
    ] = ""
    http_retries: Annotated[
        int, Between(0, 100, whole=True), Doc("How often a request to a web server is tried again.")
    ] = 3
    http_timeout: Annotated[
        float, Between(0.001), Doc("The seconds that a web server may take to connect, or stay silent.")
    ] = 30
    force_download: Annotated[
        bool, SWITCH, Doc("Whether a web server's file is fetched whole, and not in ranges.")
    ] = False
    progress: Annotated[
        str | bool,
        OneOf("auto", True, False),
        Doc(
            "A bar on standard error. 'auto' shows it after 2 s, on a terminal or in a notebook.",
            alias="enable_progress_bar",
        ),
    ] = "auto"
    TimeZone: Annotated[
        str, ZoneName(), Doc("The zone in which a TIMESTAMPTZ is read and shown.", "the system's")
    ] = ""
    local_shuffle: Annotated[
        bool, SWITCH, Doc("Whether a graph function's consumer may read its output in place.")
    ] = True
    cluster_task_rows: Annotated[
        int | None,
        Between(1, whole=True),
        Doc("On a cluster, about the most rows of a table that one task reads.", "by the workers' memory"),
    ] = None
    cluster_broadcast_size: Annotated[
        int | None,
        Size(),
        Doc(
            "On a cluster, the most that a join copies to every worker, if it has a choice.",
            "by the workers' memory",
        ),
    ] = None

    default_order: Annotated[
        str,
        Phrase("asc", "desc", ascending="asc", descending="desc"),
        Doc("How a key sorts without `ASC` or `DESC`."),
    ] = "asc"
    default_null_order: Annotated[
        str,
        Phrase(*_NULL_ORDERS, sqlite=_AS_LEAST, mysql=_AS_LEAST, postgres=_AS_GREATEST),
        Doc("Where NULLs sort without `NULLS FIRST` or `NULLS LAST`.", alias="null_order"),
    ] = "nulls_last"
    scalar_subquery_error_on_multiple_rows: Annotated[
        bool, SWITCH, Doc("Whether a scalar subquery of several rows is an error, or gives one of them.")
    ] = True
    vacuum_retention_hours: Annotated[
        int | None,
        Between(0, 10**6, whole=True),
        Doc(
            "How long `VACUUM` spares a [stored table's](stored-tables.md#upkeep) old files.",
            "the table's, or 168",
        ),
    ] = None
    python_enable_replacements: Annotated[
        bool, SWITCH, Doc("Whether an unknown table name is looked up among the caller's variables.")
    ] = True
    python_scan_all_frames: Annotated[
        bool, SWITCH, Doc("Whether the variables of the caller's callers count too.")
    ] = False

    @property
    def conventions(self) -> Conventions:
        return Conventions(
            self.default_order == "desc",
            _NULL_ORDERS[self.default_null_order],
            allows_many_rows=not self.scalar_subquery_error_on_multiple_rows,
        )

    @property
    def client(self) -> "Client | None":
        return None if isinstance(self.executor, str) else self.executor

    def current(self, spelling: str) -> object:
        """Return a setting's value as `current_setting` gives it."""
        if is_ignored(spelling) or (name := _name(spelling)) in _SHOWN_OTHERWISE:
            raise NotImplementedException(f"Reading the setting {spelling} is not supported")
        value = getattr(self, name)
        if name == "executor" and self.client:
            return "dask"
        if name == "TimeZone":
            return value or system_zone()
        return value.upper() if name == "default_null_order" else value

    def changed(self, values: Mapping[str, object]) -> "Settings":
        parsed = {}
        for spelling, value in values.items():
            name = _name(spelling)
            allowed = DECLARATIONS[name][0]
            try:
                parsed[name] = allowed.parse(value)
            except (ValueError, OverflowError):
                raise InvalidInputException(
                    f'The setting "{name}" must be {allowed}, not {value!r}'
                ) from None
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


def is_ignored(spelling: str) -> bool:
    """Tell whether SET and RESET accept this setting and do nothing."""
    return spelling.lower() not in _NAMES and is_tuning(spelling)


def _name(spelling: str) -> str:
    if spelling.lower() not in _NAMES:
        refuse_if_lacking(spelling)
        raise CatalogException(
            f'There is no setting "{spelling}".{suggestion(spelling, _NAMES)} '
            f"The settings are: {', '.join(DECLARATIONS)}"
        )
    return _NAMES[spelling.lower()]
