"""Kernels on networkx graphs."""

from collections.abc import Iterator
from itertools import chain, count
from typing import Any, NamedTuple, Self

import numpy as np

from kernelreg import InputError, RowError, integer
from kernelreg.toolkit import MAX_PATTERNS, Array, Counting, codes_of, scrambled

# A neighbourhood's name is cut to this many characters, and then ends in its code.
LONGEST_NAME = 60


class Joined(NamedTuple):
    """Several graphs as one, with numbered nodes. Node u has the edges bounds[u] to bounds[u + 1]."""

    labels: list[Any]
    bounds: Array
    targets: Array
    edge_labels: list[Any]


class OnGraphs(Counting):
    """A subclass declares `label`, the attribute that tells nodes apart. Those without it are alike."""

    domain: Any = "graph"

    def _labelled(self, X: Any) -> Array:
        """For each graph, whether any of its nodes has the attribute."""
        label = self.params["label"]
        return np.array([any(label in own for own in graph.nodes.values()) for graph in X], bool)

    def fit(self, X: Any, weights: Array | None = None) -> Self:
        X = self.domain.check(X)
        return Counting.fit(self.with_state(labelled=np.unique(self._labelled(X))), X, weights)

    def require_familiar(self, X: Any) -> None:
        label = self.params["label"]
        usual = [True] if label != "label" else self.state.get("labelled", [False, True])
        for row in np.flatnonzero(
            ~np.isin(self._labelled(X), usual) & np.array([len(g) > 0 for g in X], bool)
        )[:1]:
            if not usual[0]:
                raise RowError(row, f"has the node attribute {label!r}", reason="no training graph had it")
            raise RowError(row, f"lacks the node attribute {label!r}", reason=_having(X[row].nodes.values()))

    def _joined(self, X: Any, edge_label: str | None = None) -> Joined:
        labels: list[Any] = []
        edge_labels: list[Any] = []
        degrees: list[int] = []
        targets: list[int] = []
        label = self.params["label"]
        for row, graph in enumerate(X):
            adjacency, attributes = dict(graph.adjacency()), dict(graph.nodes(data=True))
            numbers = dict(zip(adjacency, count(len(labels))))
            labels += _hashable([attributes[node].get(label) for node in adjacency], row, "a node", label)
            edges = (own for ends in adjacency.values() for own in ends.values())
            if graph.is_multigraph() and "edges_count_once" not in self.state:
                edges = (own for parallel in edges for own in parallel.values())
                adjacency = {
                    u: [v for v, keys in ends.items() for _ in keys] for u, ends in adjacency.items()
                }
            if edge_label is not None:
                edge_labels += _hashable([own.get(edge_label) for own in edges], row, "an edge", edge_label)
            degrees += map(len, adjacency.values())
            targets += map(numbers.__getitem__, chain.from_iterable(adjacency.values()))
        return Joined(labels, np.cumsum([0, *degrees]), np.array(targets, np.int64), edge_labels)


def _hashable(labels: list[Any], row: int, holder: str, attribute: str) -> list[Any]:
    try:
        set(labels)
    except TypeError as error:
        raise RowError(row, f"has {holder} whose {attribute!r} is no label", reason=str(error)) from None
    return labels


def _having(attributes: Any) -> str:
    return "it has " + (", ".join(sorted({repr(name) for own in attributes for name in own})) or "none")


def _shown(label: Any) -> str:
    return "•" if label is None else str(label)


class WeisfeilerLehman(OnGraphs):
    """Σᵤ countₓ(u) count_y(u) over the nodes' neighbourhoods u of depth 0 to `iterations`: for molecules.

    A node starts from its attribute `label`, and those without one are alike. Edges differ by their attribute
    `edge_label`, if one is named. Parallel edges each count, and a directed edge leads to its target.
    Where sizes differ, use normalized(weisfeiler_lehman).
    """

    iterations: int = integer(3, low=0, high=100)
    label: str = "label"
    edge_label: str | None = None

    def require_familiar(self, X: Any) -> None:
        super().require_familiar(X)
        for row, graph in enumerate(X if self.edge_label is not None else ()):
            if len(edges := graph.edges(data=True)) and not any(self.edge_label in edge[2] for edge in edges):
                reason = _having(edge[2] for edge in edges)
                raise RowError(row, f"lacks the edge attribute {self.edge_label!r}", reason=reason)

    def _levels(self, graphs: Joined) -> list[Array]:
        """For each depth, a code for each node's neighbourhood."""
        levels, edges = [codes_of(graphs.labels)], codes_of(graphs.edge_labels)
        for _ in range(self.iterations):
            ends = scrambled(levels[-1])[graphs.targets]
            # A sum of mixed codes stands for the multiset of the neighbours' labels.
            running = np.append(np.uint64(0), np.cumsum(scrambled(ends + edges) if len(edges) else ends))
            levels.append(scrambled(~levels[-1] + np.diff(running[graphs.bounds])))
        return levels

    def patterns(self, X: Any) -> tuple[Any, ...]:
        levels = self._levels(self._joined(X, self.edge_label))
        return np.column_stack(levels).ravel(), (len(graph) * len(levels) for graph in X)

    def pattern_names(self, x: Any, columns: Any) -> Iterator[str]:
        """C(C, 2:O) is a C with two neighbours, of which the O is along an edge labelled 2."""
        graph = self._joined([x], self.edge_label)
        edges = [f"{_shown(label)}:" for label in graph.edge_labels] or [""] * len(graph.targets)
        yield from (names := list(map(_shown, graph.labels)))
        for codes in self._levels(graph)[1:]:
            ends = [edge + names[target] for edge, target in zip(edges, graph.targets, strict=True)]
            around = (
                ", ".join(sorted(ends[graph.bounds[u] : graph.bounds[u + 1]])) for u in range(len(names))
            )
            whole = (f"{name}({others})" for name, others in zip(names, around, strict=True))
            names = [
                name if len(name) <= LONGEST_NAME else f"{name[:LONGEST_NAME]}…{code:x}"
                for name, code in zip(whole, codes.tolist(), strict=True)
            ]
            yield from names


class ShortestPath(OnGraphs):
    """Counts the shortest paths that agree in length and in the labels of their first and last node.

    For graphs that differ in their overall shape. A length is a number of edges, and a path goes along
    directed ones. Where sizes differ, use normalized(shortest_path).
    """

    label: str = "label"

    def _paths(self, X: Any) -> tuple[list[Any], Array]:
        from kernelreg.builtin.loops.paths import shortest_paths

        if (most := sum(len(graph) ** 2 for graph in X)) > MAX_PATTERNS:
            raise InputError(
                f"{self!r} takes {MAX_PATTERNS:,} pairs of nodes, and these graphs have {most:,}."
            )
        graphs, paths = self._joined(X), np.empty((3, most), np.int32)
        return graphs.labels, paths[:, : shortest_paths(graphs.bounds, graphs.targets, paths)]

    def patterns(self, X: Any) -> tuple[Any, ...]:
        labels, (first, last, lengths) = self._paths(X)
        codes, ends = codes_of(labels), np.cumsum([0, *map(len, X)])
        mixed = scrambled(scrambled(codes)[first] + codes[last] + lengths.astype(np.uint64))
        return mixed, np.diff(np.searchsorted(first, ends))

    def pattern_names(self, x: Any, columns: Any) -> Iterator[str]:
        labels, paths = self._paths([x])
        return (f"{_shown(labels[u])} -{length}- {_shown(labels[v])}" for u, v, length in paths.T.tolist())
