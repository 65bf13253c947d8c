"""A regression and its tube."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kernelreg.errors import InputError
from kernelreg.plots.canvas import colour, new_figure
from kernelreg.plots.decision import BOUNDARY, GRID_SIDE
from kernelreg.plots.scene import Scene


def tube(
    model: Any, X: Any, y: Any, names: Sequence[str] | None = None, ax: Any = None, held_out: bool = False
) -> Any:
    """Draw a regression over its training or `held_out` rows: against its one column or its prediction."""
    scene = Scene(model, X, y, names, None)
    if hasattr(scene.svm, "decision_function") or scene.y is None:
        raise InputError("tube() draws a regression, with its y. Draw other models with boundary().")
    scene.ringed &= not held_out
    ax = ax or new_figure().subplots()
    truth, predicted = scene.y.astype(np.float64), scene.predict(scene.samples)
    # NuSVR finds its own ε: the error of the support vectors that lie on the tube's edge.
    errors = np.abs(truth - predicted)[scene.ringed]
    epsilon = getattr(scene.svm, "epsilon", errors.min() if len(errors) else 0)
    if scene.width == 1:
        x = scene.coordinates()[:, 0]
        grid = scene.span(x, 4 * GRID_SIDE)
        curve, axes = scene.predict(scene.transformed(grid[:, None])), (scene.names[0], scene.target)
    else:
        x, axes = predicted, (f"predicted {scene.target}", f"true {scene.target}")
        grid = curve = scene.span(x, 2)
    scene.scatter(ax, x, truth)
    ax.plot(grid, curve, label=" prediction", zorder=5, **BOUNDARY)
    band = {"color": colour(1), "alpha": 0.4, "linewidth": 0, "zorder": 2 if len(x) < 500 else 4.5}
    ax.fill_between(grid, curve - epsilon, curve + epsilon, label=f" tube, ε = {epsilon:.3g}", **band)
    return scene.finish(ax, axes, "held-out rows" if held_out else "training rows")
