"""Kernels on networkx graphs."""

from itertools import chain, count
from typing import Any, Self

import numpy as np

from kernelreg import RowError, integer
from kernelreg.toolkit import Array, Counting, codes_of, scrambled


class WeisfeilerLehman(Counting):
    """Σᵤ countₓ(u) count_y(u) over the nodes' neighbourhoods u of depth 0 to `iterations`: for molecules.

    A node starts from its attribute `label`, and those without one are alike. Edge attributes are not read,
    parallel edges each count, and a directed edge leads to its target.
    Where sizes differ, use normalized(weisfeiler_lehman).
    """

    domain: Any = "graph"
    iterations: int = integer(3, low=0, high=100)
    label: str = "label"

    def _labelled(self, X: Any) -> Array:
        """For each graph, whether any of its nodes has the attribute."""
        return np.array([any(self.label in own for own in graph.nodes.values()) for graph in X], bool)

    def fit(self, X: Any, weights: Array | None = None) -> Self:
        X = self.domain.check(X)
        return Counting.fit(self.with_state(labelled=np.unique(self._labelled(X))), X, weights)

    def require_familiar(self, X: Any) -> None:
        named = self.label != type(self).label
        usual = [True] if named else self.state.get("labelled", [False, True])
        for row in np.flatnonzero(~np.isin(self._labelled(X), usual) & [len(g) > 0 for g in X])[:1]:
            has = ", ".join(sorted({repr(name) for own in X[row].nodes.values() for name in own})) or "none"
            if not usual[0]:
                raise RowError(
                    row, f"has the node attribute {self.label!r}", reason="no training graph had it"
                )
            raise RowError(row, f"lacks the node attribute {self.label!r}", reason=f"it has {has}")

    def patterns(self, X: Any) -> tuple[Any, ...]:
        names: list[Any] = []
        degrees: list[int] = []
        neighbours: list[int] = []
        for row, graph in enumerate(X):
            adjacency, attributes = dict(graph.adjacency()), dict(graph.nodes(data=True))
            numbers = dict(zip(adjacency, count(len(names))))
            own = [attributes[node].get(self.label) for node in adjacency]
            try:
                set(own)
            except TypeError as error:
                raise RowError(
                    row, f"has a node whose {self.label!r} is no label", reason=str(error)
                ) from None
            names += own
            if graph.is_multigraph() and "edges_count_once" not in self.state:
                adjacency = {
                    u: [v for v, keys in ends.items() for _ in keys] for u, ends in adjacency.items()
                }
            degrees += map(len, adjacency.values())
            neighbours += map(numbers.__getitem__, chain.from_iterable(adjacency.values()))
        targets, bounds = np.array(neighbours, np.int64), np.cumsum([0, *degrees])
        levels = [codes_of(names)]
        for _ in range(self.iterations):
            # A sum of mixed codes stands for the multiset of the neighbours' labels.
            running = np.append(np.uint64(0), np.cumsum(scrambled(levels[-1])[targets]))
            levels.append(scrambled(~levels[-1] + np.diff(running[bounds])))
        return np.column_stack(levels).ravel(), (len(graph) * len(levels) for graph in X)
