"""Compares the graph functions with NetworkX."""

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest


def edge_table(edges, type=None, weight_type=None):
    """Of (source, target) or (source, target, weight) tuples. Without weights, edges weigh 1 to 3 in turn."""
    weights = [edge[2] if len(edge) > 2 else 1 + at % 3 for at, edge in enumerate(edges)]
    ends = {name: pa.array([edge[at] for edge in edges], type) for at, name in enumerate(["a", "b"])}
    return pa.table({**ends, "w": pa.array(weights, weight_type)})


def skewed_edges(seed, vertices, edges, ids=lambda numbers: numbers):
    """A few hubs, and many small components and dead ends."""
    random = np.random.default_rng(seed)
    shuffled = random.permutation(vertices)
    a, b = (ids(shuffled[(vertices * random.random(edges) ** 3).astype(int)]) for _ in range(2))
    return pa.table({"a": a, "b": b, "w": random.random(edges) * 10})


class Expected:
    def __init__(self, table, *, directed=True):
        self.directed, self._graph = directed, nx.MultiDiGraph() if directed else nx.MultiGraph()
        rows = zip(*(table[name].to_pylist() for name in "abw"), strict=True)
        self._graph.add_weighted_edges_from((a, b, w) for a, b, w in rows if a is not None and b is not None)
        self.source = max(self._graph, key=self._graph.degree, default=None)
        self._answers = {}

    def ranks(self, damping=0.85):
        return nx.pagerank(self._graph, damping, max_iter=10_000, tol=1e-12 / len(self._graph), weight=None)

    def components(self):
        find = nx.weakly_connected_components if self.directed else nx.connected_components
        return {vertex: least for part in find(self._graph) for least in [min(part)] for vertex in part}

    def hops(self, most=None):
        return nx.single_source_shortest_path_length(self._graph, self.source, most)

    def distances(self):
        return nx.single_source_dijkstra_path_length(self._graph, self.source)

    def distances_within(self, hops):
        """Paths of at most that many edges are those through as many copies of the graph."""
        layers = nx.MultiDiGraph()
        layers.add_node((self.source, 0))
        for a, b, weight in self._graph.to_directed().edges(data="weight"):
            layers.add_weighted_edges_from(((a, hop), (b, hop + 1), weight) for hop in range(hops))
        found = nx.single_source_dijkstra_path_length(layers, (self.source, 0))
        return {vertex: distance for (vertex, _), distance in sorted(found.items(), key=lambda p: -p[1])}

    def check(self, db, edges="e"):
        """All three functions, over the table of that name."""
        self._answers = self._answers or {
            "ranks": self.ranks(),
            "components": self.components(),
            "hops": self.hops(),
            "distances": self.distances(),
        }

        def call(function, **options):
            return answer(db, function, edges, directed=self.directed, **options)

        ranks, wanted = call("pagerank", iterations=1000, tolerance=1e-12), self._answers["ranks"]
        assert ranks.keys() == wanted.keys()
        np.testing.assert_allclose([ranks[vertex] for vertex in wanted], list(wanted.values()), rtol=1e-7)
        assert sum(ranks.values()) == pytest.approx(1, abs=1e-9)
        assert call("connected_components") == self._answers["components"]
        assert call("shortest_paths", source=self.source) == self._answers["hops"]
        assert call("shortest_paths", source=self.source, weight="w") == self._answers["distances"]


def answer(db, function, edges="e", **options):
    """Each vertex's value. The vertices must come once each, in order."""
    named = "".join(f", {name} := ${name}" for name in options)
    rows = db.sql(f"FROM {function}($edges, 'a', 'b'{named})", {"edges": edges, **options}).fetchall()
    assert not db._session.settings.preserve_order or [row[0] for row in rows] == sorted(dict(rows))
    assert len(dict(rows)) == len(rows)
    return dict(rows)
