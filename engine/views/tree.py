"""The tree of a source's states. A leaf stands for some files, and any other node for its children.

A node never changes. A changed file costs its leaf and that leaf's ancestors, and all others stay.
"""

import math
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from pelton.session.materialized import checked_id, new_id

FAN_OUT = 4
# Each state costs a query and a file, so files share one. But one that changes has the others read again.
_FEWEST_LEAVES, _MOST_SHARING_FILES, _MOST_SHARED_BYTES = 16, 32, 64 << 20


class Version(NamedTuple):
    """A file as it was read. Its `token` changes with its rows, if need be together with a store's `tag`."""

    name: str
    token: str
    size: int
    tag: str = ""


@dataclass(frozen=True)
class Node:
    id: str = field(default_factory=new_id)
    files: tuple[Version, ...] = ()
    children: tuple["Node", ...] = ()

    def __post_init__(self) -> None:
        checked_id(self.id)

    @cached_property
    def versions(self) -> list[Version]:
        """The files that it stands for."""
        return [*self.files, *(file for child in self.children for file in child.versions)]

    @cached_property
    def height(self) -> int:
        return max((child.height + 1 for child in self.children), default=0)

    @cached_property
    def leaves(self) -> int:
        return sum(child.leaves for child in self.children) or 1

    def with_files(self, change: Callable[[Version], Version]) -> "Node":
        """Return the same states, with other records of their files."""
        children = tuple(child.with_files(change) for child in self.children)
        return Node(self.id, tuple(map(change, self.files)), children)

    def down_to(self, ids: Container[str]) -> Iterator["Node"]:
        """Yield each node after its children, but none beneath those of these ids."""
        for child in () if self.id in ids else self.children:
            yield from child.down_to(ids)
        yield self

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()


def surviving(roots: Sequence[Node], places: Mapping[str, int], *, is_ordered: bool) -> Iterator[Node]:
    """Yield the largest subtrees whose files are all still there, at the `places` of their tokens.

    If the aggregation `is_ordered`, they must still follow each other too.
    """
    for node in roots:
        found = [places.get(file.token, -1) for file in node.versions]
        if -1 not in found and (not is_ordered or found == list(range(found[0], found[0] + len(found)))):
            yield node
        else:
            yield from surviving(node.children, places, is_ordered=is_ordered)


def completed(
    kept: Sequence[Node],
    files: Sequence[Version],
    leaves_of: Callable[[Sequence[Version]], list[Node]],
    *,
    is_ordered: bool,
) -> list[Node]:
    """Add leaves for the files that no kept node has. In order, each stands where its files do."""
    covered = {file.token for node in kept for file in node.versions}
    if not is_ordered:
        runs = [[file for file in files if file.token not in covered]]
    else:
        runs = [list(run) for is_old, run in groupby(files, lambda f: f.token in covered) if not is_old]
    places = {file.token: at for at, file in enumerate(files)}
    nodes = [*kept, *(leaf for run in runs if run for leaf in leaves_of(run))]
    return sorted(nodes, key=lambda node: places[node.versions[0].token])


def one_leaf(files: Sequence[Version]) -> list[Node]:
    return [Node(files=tuple(files))]


def shared_leaves(files: Sequence[Version], total: int) -> list[Node]:
    """Make leaves to keep for some of a source's `total` files."""
    most = min(max(round(total / _FEWEST_LEAVES), 1), _MOST_SHARING_FILES)
    groups, size = list[list[Version]](), 0
    for file in files:
        if not groups or len(groups[-1]) == most or size + file.size > _MOST_SHARED_BYTES:
            groups.append([])
            size = 0
        groups[-1].append(file)
        size += file.size
    return [Node(files=tuple(group)) for group in groups]


def joined(nodes: Sequence[Node]) -> list[Node]:
    """Give neighbours parents, until there are only a few roots for each level.

    >>> [root.height for root in joined([Node() for _ in range(22)])]
    [1, 1, 1, 1, 1, 0, 0]
    """
    roots, leaves = list[Node](), sum(node.leaves for node in nodes)
    for node in nodes:
        roots.append(node)
        while len(last := roots[-FAN_OUT:]) == FAN_OUT and len({root.height for root in last}) == 1:
            # Nearly every change would cost a node over most of the leaves, and finalizing merges anyway.
            if 2 * sum(root.leaves for root in last) > leaves:
                break
            roots[-FAN_OUT:] = [Node(children=tuple(last))]
    # Deletions, and new files among old ones, leave neighbours of unequal heights.
    most = FAN_OUT * (1 + int(math.log(leaves or 1, FAN_OUT)))
    while len(roots) > most:
        sizes = [len(root.versions) for root in roots]
        at = min(range(len(roots) - FAN_OUT + 1), key=lambda at: sum(sizes[at : at + FAN_OUT]))
        roots[at : at + FAN_OUT] = [Node(children=tuple(roots[at : at + FAN_OUT]))]
    return roots
