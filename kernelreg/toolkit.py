"""Building blocks for fast kernels. The built-in ones use nothing beyond this and the top-level names.

`kernelreg.jit` compiles an inner loop. It loads numba, so keep such loops in a module that `block` imports.
"""

from kernelreg.data.geometry import (
    compacted,
    dots,
    manhattan_distances,
    row_sums,
    squared_distances,
    squared_norms,
)
from kernelreg.data.maps import map_entries, side_by_side, unit_rows
from kernelreg.data.samples import Array, Bundle, dense, is_sparse, ragged, spans
from kernelreg.data.scales import inverse_mean_distance
from kernelreg.kernels.counting import MAX_PATTERNS, Counting, codes_of, count_table, scrambled, tallied
from kernelreg.kernels.profile import FormulaKernel, GammaByColumn, whole_power
from kernelreg.parallel.forking import cached_property
from kernelreg.parallel.threads import spread

__all__ = [
    "MAX_PATTERNS",
    "Array",
    "Bundle",
    "Counting",
    "FormulaKernel",
    "GammaByColumn",
    "cached_property",
    "codes_of",
    "compacted",
    "count_table",
    "dense",
    "dots",
    "inverse_mean_distance",
    "is_sparse",
    "manhattan_distances",
    "map_entries",
    "ragged",
    "row_sums",
    "scrambled",
    "side_by_side",
    "spans",
    "spread",
    "squared_distances",
    "squared_norms",
    "tallied",
    "unit_rows",
    "whole_power",
]
