"""How a query reads a Python object that it holds on to, and how one result becomes a part of another."""

from typing import NamedTuple

from pelton.planner.logical.catalog import View
from pelton.session.session import Session


class Held(NamedTuple):
    """Among a statement's variables, a source that its name stands for even if a table has that name too."""

    source: object


class Composable:
    """A query that others can bind as a part of their own plans."""

    def _view_in(self, session: Session) -> View | None:
        """Return it as a view, or None if `session` can only read it as a stream of rows."""
        raise NotImplementedError
