"""Small consecutive numbers for the columns that very wide sparse rows use."""

import numpy as np

from kernelreg.data.samples import Array
from kernelreg.evaluation.jit import jit

SPREAD = np.uint64(0x9E3779B97F4A7C15)


class Numbering:
    """A hash table, which is many times quicker here than sorting and searching."""

    def __init__(self, columns: Array) -> None:
        self.columns, self.size = np.empty(len(columns), np.int64), 0
        self.slots = np.full(2 << len(columns).bit_length(), -1, np.int32)
        self.size = int(self._numbers(columns, True).max(initial=-1)) + 1
        self.columns = self.columns[: self.size].copy()

    def __call__(self, columns: Array) -> Array:
        """All columns that it was not made with share one more number, `size`."""
        return self._numbers(columns, False)

    def _numbers(self, columns: Array, learn: bool) -> Array:
        numbers = np.empty(len(columns), np.uint32)
        _look_up(
            self.slots, self.columns, self.size, np.require(columns, np.int64, ["C", "W"]), numbers, learn
        )
        return numbers.astype(np.int64) if learn else numbers


@jit
def _look_up(slots: Array, known: Array, size: int, columns: Array, numbers: Array, learn: bool) -> None:
    last = np.uint64(len(slots) - 1)
    for at in range(len(columns)):
        slot = (np.uint64(columns[at]) * SPREAD >> np.uint64(32)) & last
        while slots[slot] >= 0 and known[slots[slot]] != columns[at]:
            slot = (slot + np.uint64(1)) & last
        if learn and slots[slot] < 0:
            slots[slot], known[size] = size, columns[at]
            size += 1
        numbers[at] = slots[slot] if slots[slot] >= 0 else size
