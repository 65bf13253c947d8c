"""The kernel trick made visible: the data under the feature map, where the boundary is flat."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kernelreg.data.samples import Array, dense
from kernelreg.errors import InputError
from kernelreg.plots.canvas import new_figure
from kernelreg.plots.decision import BOUNDARY, MARGIN, draw_boundary
from kernelreg.plots.scene import Scene

# The map is built in full for the rows that are drawn.
MOST_FEATURES = 2000


def lift(
    model: Any, X: Any, y: Any, names: Sequence[str] | None = None, labels: Sequence[str] | None = None
) -> Any:
    """Draw two classes under the kernel's feature map with the separating plane, beside the input space.

    Constant features are left out. A map of more than three is projected so that the plane stays exact.
    """
    scene = Scene(model, X, y, names, labels)
    if reason := obstacle(scene):
        raise InputError(f"The lift cannot be drawn: {reason}.")
    kernel, svm = scene.svm.kernel_, scene.svm
    features = dense(kernel.features(scene.samples))
    normal = (dense(svm.dual_coef_) @ dense(kernel.features(svm.support_vectors_)))[0]
    points, normal, offset, axes = _few_dimensions(features, normal, svm.intercept_[0])

    figure = new_figure(11.5, 5.2)
    ax = figure.add_subplot(
        1, 2, 1, **({"projection": "3d", "computed_zorder": False} if len(axes) == 3 else {})
    )
    scene.scatter(ax, *points.T, groups=scene.groups)
    low, high = np.array([scene.span(values, 2) for values in points.T]).T
    if len(axes) == 3:
        corners = _cut(low, high, normal, offset)
        if len(corners) > 2:
            from mpl_toolkits.mplot3d.art3d import Poly3DCollection

            ax.add_collection3d(Poly3DCollection([corners], facecolor="0.5", edgecolor="0.2", alpha=0.3))
        ax.set(zlabel=axes[2], zlim=(low[2], high[2]))
        _look_along(ax, normal * (high - low))
    else:
        for level, style in ((0, BOUNDARY), (1, MARGIN), (-1, MARGIN)):
            ax.plot(*_cut(low, high, normal, offset - level).T, **style)
    ax.set(xlabel=axes[0], ylabel=axes[1], xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    ax.set_title("Under the feature map φ, the boundary is flat", fontsize=10)
    return draw_boundary(scene, figure.add_subplot(1, 2, 2))


def obstacle(scene: Scene) -> str | None:
    """Why this model has no lift, if it has none."""
    kernel = scene.svm.kernel_
    if not scene.has_margin or len(scene.classes) != 2:
        return "it takes a classifier of two classes"
    if kernel is None or not kernel.has_features:
        return "the kernel has no feature map"
    if not 2 <= kernel.feature_count(kernel.domain.check(scene.samples)) <= MOST_FEATURES:
        return f"the feature map must have from 2 to {MOST_FEATURES} terms"
    return None


def _few_dimensions(features: Array, normal: Array, offset: float) -> tuple[Array, Array, float, list[str]]:
    """Two or three coordinates for each row, the plane's normal and offset in them, and their names."""
    varying = np.ptp(features, axis=0) > 0
    if varying.sum() <= 3:
        kept = np.sort(np.argsort(~varying, kind="stable")[: max(2, varying.sum())])
        offset += np.delete(features[0] * normal, kept).sum()
        return features[:, kept], normal[kept], offset, [f"term {term + 1} of φ" for term in kept]
    length = float(np.linalg.norm(normal)) or 1.0
    along = features @ normal / length
    across = features - np.outer(along, normal / length)
    across -= across.mean(axis=0)
    directions = np.linalg.svd(across, full_matrices=False)[2][:2]
    names = ["widest direction in the plane", "second widest", f"normal (projected from {len(normal)} terms)"]
    return np.column_stack([across @ directions.T, along]), np.array([0, 0, length]), offset, names


def _cut(low: Array, high: Array, normal: Array, offset: float) -> Array:
    """The corners, in order, of the part of a box where normal·x + offset = 0."""
    sides = len(low)
    corners = np.where(np.arange(2**sides)[:, None] >> np.arange(sides) & 1, high, low)
    heights = corners @ normal + offset
    edges = [(a, a | 1 << side) for a in range(2**sides) for side in range(sides)]
    crossed = [(a, b) for a, b in edges if (heights[a] > 0) != (heights[b] > 0)]
    found = [
        corners[a] + (corners[b] - corners[a]) * heights[a] / (heights[a] - heights[b]) for a, b in crossed
    ]
    if len(found) < 3:
        return np.reshape(found, (-1, sides))
    flat = np.delete(
        (found - np.mean(found, axis=0)) / (high - low), np.abs(normal * (high - low)).argmax(), axis=1
    )
    return np.asarray(np.array(found)[np.argsort(np.arctan2(*flat.T))])


def _look_along(ax: Any, normal: Array) -> None:
    """Turn the view until the plane is seen nearly edge on, with a class on either side."""
    ax.set_box_aspect((1, 1, 1), zoom=1.05)
    ax.locator_params(nbins=3)
    elevation, azimuths = np.radians(14), np.radians([*range(-70, -19), *range(20, 71)])
    views = np.column_stack([np.cos(azimuths), np.sin(azimuths), np.full(len(azimuths), np.tan(elevation))])
    slant = np.abs(views @ normal) / (np.linalg.norm(normal) or 1)
    ax.view_init(np.degrees(elevation), np.degrees(azimuths[np.abs(slant - 0.12).argmin()]))
