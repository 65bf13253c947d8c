"""Seeded samples of each domain, edge cases included."""

import networkx as nx
import numpy as np


def samples(domain, n=12, seed=0):
    rng = np.random.default_rng(seed)
    kept = rng.random((n, 5)) < 0.6
    kept[0] = False
    match str(domain):
        case "real":
            return rng.normal(size=(n, 5)) * kept
        case "nonnegative":
            return 3 * rng.random((n, 5)) * kept
        case "binary":
            return kept * 1.0
        case "string":
            return texts("ACGT", n, seed)
        case "set":
            return [set(np.flatnonzero(row).tolist()) for row in kept]
        case "series":
            return [rng.normal(size=length) for length in [1, *rng.integers(2, 40, n - 1)]]
    graphs = [
        nx.gnp_random_graph(int(size), 0.4, seed=i) for i, size in enumerate([0, *rng.integers(1, 8, n - 1)])
    ]
    for graph in graphs:
        nx.set_node_attributes(graph, {node: str(rng.choice(["C", "N"])) for node in graph}, "label")
    return graphs


def texts(alphabet, n=8, seed=0, longest=12):
    rng = np.random.default_rng(seed)
    return ["".join(rng.choice(list(alphabet), length)) for length in [0, *rng.integers(1, longest, n - 1)]]


def by_definition(k, X, Y=None):
    return np.array([[k(x, y) for y in (X if Y is None else Y)] for x in X], dtype=float)
