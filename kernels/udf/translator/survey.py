"""What one pass over a function finds out that an earlier part of it should have known.

A list's layout depends on all that is ever put in it, which may come after it is read. So the function is
translated again until a pass learns nothing new.
"""

from collections.abc import Hashable
from typing import Any

from pelton.kernels.udf.translator.values import Same


class Contents:
    """The shapes of all that the containers made at one place may hold."""

    def __init__(self, survey: "Survey") -> None:
        self._survey = survey
        self._shapes: list[Any] = []
        self._read_in_pass = -1

    @property
    def shapes(self) -> list[Any]:
        self._read_in_pass = self._survey.passes
        return self._shapes

    def admit(self, shape: object) -> int:
        """The shape's number, which is its tag."""
        if shape not in self._shapes:
            self._shapes.append(shape)
            self._survey.is_settled &= self._read_in_pass != self._survey.passes
        return self._shapes.index(shape)


class Survey:
    """A literal or a parameter is read as it stands, until it is `thawed`: copied to where it can change.

    `opaque` has calls of libraries that proved too large. With `keeps_constants`, loops over constants are
    unrolled, since a pattern or a format is among them.
    """

    def __init__(self, *, keeps_constants: bool) -> None:
        self.keeps_constants, self.needs_constants = keeps_constants, False
        self.thawed: set[Hashable] = set()
        self.opaque: set[Hashable] = set()
        # A lambda that is part of a container's layout must be the same object in every pass.
        self.functions: dict[Hashable, Any] = {}
        self.passes, self.is_settled = 0, False
        self._contents: dict[Hashable, Contents] = {}
        self._literals: dict[tuple[Hashable, Same], Any] = {}
        self._sites: dict[int, Hashable] = {}
        self._is_outdated = False

    def start_pass(self) -> None:
        if self._is_outdated:
            self._contents.clear()
        self.passes, self.is_settled, self._is_outdated = self.passes + 1, True, False

    def contents(self, site: Hashable) -> Contents:
        return self._contents.setdefault(site, Contents(self))

    def literal(self, site: Hashable, container: Any) -> Any:
        """Note where a constant list, set or dict was made. Equal ones from one place become one object."""
        members = tuple(container.items() if isinstance(container, dict) else container)
        container = self._literals.setdefault((site, Same(members)), container)
        self._sites[id(container)] = site
        return container

    def site_of(self, container: object) -> Hashable | None:
        return self._sites.get(id(container))

    def thaw(self, site: Hashable) -> None:
        """Thaw what is made at a site, or at each in a frozenset of them."""
        sites = site if isinstance(site, frozenset) else {site}
        if not self.thawed >= sites:
            self.thawed |= sites
            self.is_settled, self._is_outdated = False, True

    def avoid(self, call: Hashable) -> None:
        self.opaque.add(call)
        self.is_settled = False
