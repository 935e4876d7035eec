"""What a session knows of materialized views. Their states are partial results, which lie above it."""

import os
import re
import secrets
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from pelton.common.stats import Stats
from pelton.planner.logical.catalog import View
from pelton.planner.logical.plan import Materialized, Plan
from pelton.planner.logical.statements import CreateMaterializedView

if TYPE_CHECKING:
    from pelton.planner.explain.outline import ViewUse

STATES_FOLDER = "views"
_ID = re.compile("[0-9a-f]{32}")


def new_id() -> str:
    return secrets.token_hex(16)


def checked_id(id: str) -> str:
    """Raise unless an id from a file is safe in a path."""
    if not _ID.fullmatch(id):
        raise ValueError("it has a malformed id")
    return id


class Materialization:
    """Where a view's states are: within a stored database's `own_folder`, or else in its `store` alone."""

    def __init__(self, own_folder: str | None, id: str | None = None) -> None:
        self.id = new_id() if id is None else checked_id(id)
        self.folder = own_folder and os.path.join(own_folder, STATES_FOLDER, self.id)
        self.store: Any = None


class ViewsUsed(NamedTuple):
    """What a query has taken of materialized views, and the statistics of reading their new files."""

    uses: Sequence["ViewUse"] = ()
    stats: Stats | None = None


NO_VIEWS = ViewsUsed()


class Views(Protocol):
    def create(self, session: Any, creation: CreateMaterializedView) -> None: ...

    def refresh(self, session: Any, view: View) -> None: ...

    def with_states(self, session: Any, plan: Plan, *, is_dry: bool) -> tuple[Plan, ViewsUsed]:
        """Return an equal plan without Materialized nodes. If it `is_dry`, it is only good to look at."""


def reads_states(plan: Plan) -> bool:
    return any(type(node) is Materialized for node in plan.walk())
