"""Pictures of models and kernels. Each function returns a matplotlib Figure, and opens no window."""

from kernelreg.plots.canvas import require, write
from kernelreg.plots.decision import boundary
from kernelreg.plots.lifting import lift
from kernelreg.plots.matrices import gram
from kernelreg.plots.overview import picture
from kernelreg.plots.regression import tube
from kernelreg.plots.searches import heat_map, score_grids

__all__ = ["boundary", "gram", "heat_map", "lift", "picture", "require", "score_grids", "tube", "write"]
