"""Breadth-first search from every node of many graphs."""

import numpy as np

from kernelreg import jit
from kernelreg.toolkit import Array


@jit
def shortest_paths(bounds: Array, targets: Array, paths: Array) -> int:
    """Fills `paths` with the first node, the last and the length of each, by first node. Returns how many."""
    nodes, found = len(bounds) - 1, 0
    reached_from, queue, depths = np.full(nodes, -1), np.empty(nodes, np.int64), np.empty(nodes, np.int64)
    for source in range(nodes):
        reached_from[source], queue[0], depths[0], head, tail = source, source, 0, 0, 1
        while head < tail:
            for node in targets[bounds[queue[head]] : bounds[queue[head] + 1]]:
                if reached_from[node] != source:
                    reached_from[node], queue[tail], depths[tail] = source, node, depths[head] + 1
                    paths[0, found], paths[1, found], paths[2, found] = source, node, depths[tail]
                    tail, found = tail + 1, found + 1
            head += 1
    return found
