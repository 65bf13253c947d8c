"""The decision boundary, its margins and its support vectors."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from kernelreg.data.samples import Array, Samples, is_sparse
from kernelreg.errors import InputError
from kernelreg.plots.canvas import INK, colour, literal, new_figure
from kernelreg.plots.scene import Scene

# The side of the grid on which a plane is drawn, and the most decision values that the grid may cost.
GRID_SIDE, MOST_VALUES = 200, 10**7
# With more columns or classes than these, a plane through the data shows too little to be worth drawing.
MOST_SLICED, MOST_SHADED = 50, 7
BOUNDARY = {"color": INK, "linewidth": 1.4, "linestyle": "-"}
MARGIN = {"color": INK, "linewidth": 0.8, "linestyle": "--"}


def boundary(
    model: Any,
    X: Any,
    y: Any = None,
    names: Sequence[str] | None = None,
    labels: Sequence[str] | None = None,
    ax: Any = None,
) -> Any:
    """Draw a classifier or a one-class model over its training data.

    One or two columns are drawn as they are. Up to 50, of a few classes, go on their principal plane.
    Any other data is projected on the normal of the separating plane, in the kernel's feature space.
    """
    scene = Scene(model, X, y, names, labels)
    if not hasattr(scene.svm, "decision_function"):
        raise InputError("A regression has no boundary: draw it with tube().")
    return draw_boundary(scene, ax or new_figure().subplots())


def draw_boundary(scene: Scene, ax: Any) -> Any:
    if scene.width == 1:
        return _line(scene, ax)
    if scene.width == 2:
        _plane(scene, ax, scene.coordinates(), scene.transformed)
        return scene.finish(ax, scene.names)
    sliceable = scene.width and scene.kinds == {"real"} and not is_sparse(scene.samples)
    few_classes = len(scene.classes) <= MOST_SHADED
    if sliceable and few_classes and min(scene.samples.shape) >= 2 and scene.samples.shape[1] <= MOST_SLICED:
        return _principal_plane(scene, ax)
    return _normal(scene, ax)


def _key(scene: Scene, ax: Any) -> None:
    ax.plot([], [], label=" boundary", **BOUNDARY)
    if scene.has_margin:
        ax.plot([], [], label=" margin", **MARGIN)


def _line(scene: Scene, ax: Any) -> Any:
    x = scene.coordinates()[:, 0]
    grid = scene.span(x, 4 * GRID_SIDE)
    samples = scene.transformed(grid[:, None])
    leads, winners = scene.leads(samples), np.searchsorted(scene.classes, scene.predict(samples))
    two = len(scene.classes) == 2
    for group in range(len(scene.classes)):
        band = {"where": winners == group, "transform": ax.get_xaxis_transform(), "linewidth": 0}
        ax.fill_between(grid, 0, 1, color=colour(group), alpha=0.13, **band)
        if not two or group:
            ax.plot(grid, leads[:, group], color="0.45" if two else colour(group), linewidth=1.2)
    for position in grid[1:][np.diff(winners) != 0]:
        ax.axvline(position, **BOUNDARY)
    for level in (1, -1)[: 1 + two] * scene.has_margin:
        ax.axhline(level, **MARGIN)
    groups = scene.groups
    scene.scatter(ax, x, scene.leads(scene.samples)[np.arange(len(x)), 1 if two else groups], groups=groups)
    _key(scene, ax)
    ax.set_xlim(grid[0], grid[-1])
    return scene.finish(ax, (scene.names[0], "decision value"))


def _plane(scene: Scene, ax: Any, points: Array, samples_at: Callable[[Array], Samples]) -> None:
    from matplotlib.colors import to_rgb

    classes = len(scene.classes)
    side = min(GRID_SIDE, int((MOST_VALUES / classes**2) ** 0.5) + 2) // (
        1 if scene.svm.kernel_.vectorised else 2
    )
    x, y = (scene.span(values, side) for values in points.T)
    samples = samples_at(np.column_stack([axis.ravel() for axis in np.meshgrid(x, y)]))
    winners = np.searchsorted(scene.classes, scene.predict(samples)).reshape(side, side)
    shades = 0.86 + 0.14 * np.array([to_rgb(colour(group)) for group in range(classes)])
    ax.imshow(shades[winners], extent=(x[0], x[-1], y[0], y[-1]), origin="lower", aspect="auto")
    for lead in scene.leads(samples).T:
        for level, style in [(0, BOUNDARY), (1, MARGIN)][: 1 + scene.has_margin]:
            if lead.min() < level < lead.max():
                lines = {name + "s": value for name, value in style.items()}
                ax.contour(x, y, lead.reshape(side, side), [level], **lines)
    scene.scatter(ax, *points.T, groups=scene.groups)
    _key(scene, ax)


def _principal_plane(scene: Scene, ax: Any) -> Any:
    centre = scene.samples.mean(axis=0)
    _, sizes, axes = np.linalg.svd(scene.samples - centre, full_matrices=False)
    _plane(scene, ax, (scene.samples - centre) @ axes[:2].T, lambda grid: centre + grid @ axes[:2])
    shares = sizes**2 / max((sizes**2).sum(), np.finfo(float).tiny)
    names = [f"principal component {n + 1} ({shares[n]:.0%} of the variance)" for n in range(2)]
    return scene.finish(
        ax, names, f"{len(centre)} columns projected on a plane, with the boundary where it cuts it"
    )


def _normal(scene: Scene, ax: Any) -> Any:
    groups, two = scene.groups, len(scene.classes) == 2
    x = scene.leads(scene.samples)[np.arange(len(groups)), 1 if two else groups]
    scene.scatter(ax, x, groups + np.random.default_rng(0).uniform(-0.35, 0.35, len(x)), groups=groups)
    ax.axvline(0, **BOUNDARY)
    for level in (1, -1)[: 1 + two] * scene.has_margin:
        ax.axvline(level, **MARGIN)
    _key(scene, ax)
    ax.set_yticks(range(len(scene.labels)), [literal(label, 24) for label in scene.labels])
    name = "decision value" if two else "decision value of the row's own class against its closest rival"
    return scene.finish(
        ax, (name, "class (spread out at random)"), "Projected on the boundary's normal in feature space"
    )
