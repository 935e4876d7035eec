"""The graph functions' work in SciPy and igraph, from a Parquet edge list to an Arrow table.

Each takes the shortcuts that an expert would: dense ids index the matrix as they are, others are hashed
rather than sorted, and SciPy is told not to look for repeated edges.
"""

from functools import cached_property
from pathlib import Path

import igraph
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import sparse
from scipy.sparse import csgraph

DAMPING, ITERATIONS, TOLERANCE = 0.85, 100, 1e-9


class Edges:
    def __init__(self, path: Path, *, is_dense: bool, weight: str | None = None) -> None:
        table = pq.read_table(path, columns=["src", "dst", *filter(None, [weight])])
        self.weights = table[weight].to_numpy() if weight else None
        ends = pa.chunked_array([*table["src"].chunks, *table["dst"].chunks]).to_numpy()
        self._is_dense = is_dense
        numbers, self.ids = (ends, np.arange(ends.max() + 1)) if is_dense else pd.factorize(ends)
        self._numbers = numbers.astype(np.int32)
        self.sources, self.targets = self._numbers.reshape(2, -1)

    @cached_property
    def present(self) -> np.ndarray:
        present = np.full(len(self.ids), not self._is_dense)
        if self._is_dense:
            present[self._numbers] = True
        return present

    def number_of(self, id: int) -> int:
        return int(np.flatnonzero(self.ids == id)[0])

    def matrix(self, *, transposed: bool = False) -> sparse.csr_array:
        values = np.ones(len(self.sources)) if self.weights is None else self.weights
        places = (self.targets, self.sources) if transposed else (self.sources, self.targets)
        entries = sparse.coo_array((values, places), shape=(len(self.ids),) * 2)
        entries.has_canonical_format = True
        return entries.tocsr()

    def graph(self) -> igraph.Graph:
        pairs = zip(self.sources.tolist(), self.targets.tolist(), strict=True)
        return igraph.Graph(len(self.ids), pairs, directed=True)

    def table(self, values: np.ndarray, kept: np.ndarray) -> pa.Table:
        return pa.table({"vertex": self.ids[kept], "value": values[kept]})

    def components(self, labels: np.ndarray) -> pa.Table:
        least = np.full(labels.max() + 1, np.iinfo(np.int64).max)
        np.minimum.at(least, labels, self.ids)
        return self.table(least[labels], self.present)


class SciPy:
    @staticmethod
    def pagerank(edges: Edges, source: int) -> pa.Table:
        matrix, degrees = edges.matrix(transposed=True), np.bincount(edges.sources, minlength=len(edges.ids))
        ranks = uniform = edges.present / edges.present.sum()
        shares, dangling = DAMPING / np.maximum(degrees, 1), np.flatnonzero(degrees == 0)
        for _ in range(ITERATIONS):
            before, ranks = ranks, matrix @ (ranks * shares)
            ranks += uniform * (1 - DAMPING + DAMPING * before[dangling].sum())
            if np.abs(ranks - before).sum() < TOLERANCE:
                break
        return edges.table(ranks, edges.present)

    @staticmethod
    def components(edges: Edges, source: int) -> pa.Table:
        return edges.components(csgraph.connected_components(edges.matrix(), connection="weak")[1])

    @staticmethod
    def hops(edges: Edges, source: int) -> pa.Table:
        """A breadth-first order is several times as fast as an unweighted `dijkstra`."""
        order, parents = csgraph.breadth_first_order(edges.matrix(), edges.number_of(source))
        places, hops = np.empty(len(edges.ids), np.int64), np.full(len(edges.ids), -1)
        places[order] = np.arange(len(order))
        parent_places, ends = places[parents[order[1:]]], [0, 1]
        while ends[-1] < len(order):
            ends.append(np.searchsorted(parent_places, ends[-1]) + 1)
        hops[order] = np.repeat(np.arange(len(ends) - 1), np.diff(ends))
        return edges.table(hops, hops >= 0)

    @staticmethod
    def distances(edges: Edges, source: int) -> pa.Table:
        distances = csgraph.dijkstra(edges.matrix(), indices=edges.number_of(source))
        return edges.table(distances, np.isfinite(distances))


class IGraph:
    @staticmethod
    def pagerank(edges: Edges, source: int) -> pa.Table:
        ranks = np.array(edges.graph().pagerank(damping=DAMPING))
        return edges.table(ranks / ranks[edges.present].sum(), edges.present)

    @staticmethod
    def components(edges: Edges, source: int) -> pa.Table:
        return edges.components(np.array(edges.graph().connected_components("weak").membership))

    @staticmethod
    def distances(edges: Edges, source: int) -> pa.Table:
        weights = None if edges.weights is None else edges.weights.tolist()
        distances = np.array(edges.graph().distances(edges.number_of(source), weights=weights)[0])
        return edges.table(distances, np.isfinite(distances))

    hops = distances
