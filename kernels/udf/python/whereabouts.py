"""Where a user's function runs: as copies on the workers, or as itself in the calling process."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from pelton.kernels.udf.python.shipping import Shipment
from pelton.kernels.udf.translator.drivers import StateClass
from pelton.planner.errors import NotImplementedException
from pelton.planner.logical.values import printable

if TYPE_CHECKING:
    from pelton.kernels.udf.python.state.analysis import Verdict
    from pelton.kernels.udf.python.state.footprints import Footprint

# These reasons end so where no state was found, but none could be ruled out.
_DOUBTS = ("may have state", "check for state", "checked for state")


class Whereabouts:
    """Where a function runs. `state` says why it must be called row after row, or is empty if copies will do.

    `parallel` is the user's own word on that. A remote function stays here too, but its calls overlap.
    """

    def __init__(
        self, subject: object, takes_containers: bool, parallel: bool | None, *, is_remote: bool = False
    ) -> None:
        self.shipment = Shipment(subject, stays=is_remote)
        self._takes_containers, self._parallel = takes_containers, parallel
        self._is_checked = parallel is None and not is_remote
        self.state, self._has_had_rows = "", False
        self._keep_here(self._verdict.state if self._is_checked else "parallel=False" * (parallel is False))

    def __getstate__(self) -> dict[str, Any]:
        # What `parallel` rules out has been ruled out before a procedure is sent.
        return {"state": self.state, "_parallel": None}

    def _keep_here(self, state: str) -> None:
        if state:
            self.state, self.shipment.stays = state, True

    @cached_property
    def _verdict(self) -> "Verdict":
        from pelton.kernels.udf.python.state.analysis import check_function, check_states

        subject = self.shipment.value
        if isinstance(subject, StateClass):
            return check_states(subject, takes_containers=self._takes_containers)
        return check_function(subject, takes_containers=self._takes_containers)

    @cached_property
    def _changes(self) -> "Footprint":
        from pelton.kernels.udf.python.state.footprints import changed_by

        return changed_by(self.shipment.value)

    def meet(self, name: str, other: "Whereabouts") -> None:
        """Keep the function here if a copy would miss what `name`, of the same query, changes."""
        if self.state or not self._is_checked or other._parallel:
            return
        has_state = other._parallel is False or other._verdict.state
        if has_state and self._verdict.reads().meets(other._changes):
            self._keep_here(f'it reads what "{name}" may change')

    def admit(self, name: str, *, is_preliminary: bool) -> None:
        """Refuse a second pass if there is state. A PIVOT reads rows for its keys, then for its values."""
        if self.state and self._has_had_rows:
            raise NotImplementedException(
                f'The function "{printable(name)}" has state, and this statement would call it twice for '
                "each row. Store its results in a table first"
            )
        self._has_had_rows |= is_preliminary

    @property
    def has_copied_state(self) -> bool:
        """Whether it may have state all the same, of which the user lets each worker have a copy."""
        return bool(self._parallel and self._verdict.state)

    @property
    def draws(self) -> bool:
        """Whether equal calls differ although there is no state, as those that make random ids do."""
        return self._is_checked and self._verdict.draws

    @property
    def is_safe_on_a_thread(self) -> bool:
        """Whether it is shown to need neither a copy nor a process of its own."""
        return self._is_checked and not self.state and not self._verdict.needs_isolation

    @property
    def needs_callers_thread(self) -> bool:
        return bool(self.state) and self._changes.needs_callers_thread

    @property
    def is_portable(self) -> bool:
        return not self.shipment.obstacle and not self._reason_to_be_near

    @property
    def _reason_to_be_near(self) -> str:
        """Why a worker of this machine can run it, but no other's."""
        if self._is_checked and self._verdict.reads_surroundings:
            return "it reads the environment, files or local time"
        return "it imports a module of yours" * self.shipment.imports_users_modules

    @property
    def description(self) -> str:
        if self.state:
            advice = ". If each worker may have a copy, pass parallel=True" * self.state.endswith(_DOUBTS)
            return f"in the calling process, row after row, since {self.state}{advice}"
        if obstacle := self.shipment.obstacle:
            return f"on threads, since it can't be sent to processes: {obstacle}"
        reason = "parallel=True" if self._parallel else "it has no state"
        if near := self._reason_to_be_near:
            return f"on this machine's workers, since {reason}, but {near}"
        return f"on the workers, since {reason}"
