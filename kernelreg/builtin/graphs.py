"""Kernels on networkx graphs."""

from itertools import chain, count
from typing import Any

import numpy as np

from kernelreg import InputError, integer
from kernelreg.toolkit import Counting, codes_of, scrambled


class WeisfeilerLehman(Counting):
    """Σᵤ countₓ(u) count_y(u) over the nodes' neighbourhoods u of depth 0 to `iterations`: for molecules.

    A node starts from its attribute `label`, and those without one are alike. Edge attributes are not read,
    and a directed edge leads to its target. Where sizes differ, use normalized(weisfeiler_lehman).
    """

    domain = "graph"
    iterations: int = integer(3, low=0, high=100)
    label: str = "label"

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
                raise InputError(f"Row {row} has a node whose {self.label!r} is no label: {error}.") from None
            names += own
            degrees += map(len, adjacency.values())
            neighbours += map(numbers.__getitem__, chain.from_iterable(adjacency.values()))
        targets, bounds = np.array(neighbours, np.int64), np.cumsum([0, *degrees])
        levels = [codes_of(names)]
        for _ in range(self.iterations):
            # A sum of mixed codes stands for the multiset of the neighbours' labels.
            running = np.append(np.uint64(0), np.cumsum(scrambled(levels[-1])[targets]))
            levels.append(scrambled(~levels[-1] + np.diff(running[bounds])))
        return np.column_stack(levels).ravel(), (len(graph) * len(levels) for graph in X)
