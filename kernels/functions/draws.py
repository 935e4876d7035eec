"""How a statement's random functions reach the seed of its session."""

from contextvars import ContextVar
from typing import Protocol

from pelton.planner.logical.expressions import Expr


class Draws(Protocol):
    def seeding(self, seed: Expr) -> Expr:
        """A call that seeds the session's draws when it runs."""

    def words(self) -> Expr | None:
        """A call that draws a BIGINT for each row, or None if the session has no seed."""


current: ContextVar[Draws | None] = ContextVar("draws", default=None)
