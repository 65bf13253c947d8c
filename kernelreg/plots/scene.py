"""A fitted model with its training data, in the terms that pictures need."""

import copy
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from kernelreg.data.domains import Undeclared, Vectors
from kernelreg.data.frames import Records
from kernelreg.data.samples import Array, Samples, count, dense, is_sparse
from kernelreg.errors import InputError
from kernelreg.plots.canvas import INK, colour, literal, marker

# More points than this hide each other, so a random share of the rows is drawn.
MOST_POINTS = 3000
# A legend of more classes would be larger than the picture.
MOST_NAMED = 14


class Scene:
    """`points` are rows as the axes show them; `samples` are the same rows as the kernel gets them."""

    def __init__(
        self, model: Any, X: Any, y: Any, names: Sequence[str] | None, labels: Sequence[str] | None
    ) -> None:
        *self.steps, svm = [step for _, step in model.steps] if hasattr(model, "steps") else [model]
        if not hasattr(svm, "kernel_"):
            raise InputError("Pictures need a fitted kernelreg estimator, alone or at the end of a Pipeline.")
        self.svm = copy.copy(svm)
        self.svm.decision_function_shape = "ovo"
        self.columns = getattr(X, "columns", None)
        self.target = "y"
        if self.steps and hasattr(self.steps[0], "feature_names"):  # a model from the command line
            layout = self.steps.pop(0)
            X, self.columns, self.target = layout.transform(X), None, literal(layout.target)
            names, labels = names or layout.feature_names, labels or layout.labels
        self.domain = svm.kernel_.domain if svm.kernel_ else Undeclared()
        self.tabular = hasattr(svm, "n_features_in_") and not isinstance(svm.support_vectors_, Records)
        X = X.tocsr() if is_sparse(X) else np.asarray(X) if self.tabular else self._checked(X)
        self.total = count(X)
        if y is not None and len(y) != self.total:
            raise InputError(f"X has {self.total} samples, but y has {len(y)}.")
        rows = np.sort(np.random.default_rng(0).permutation(self.total)[:MOST_POINTS])
        self.points, self.y = X[rows], None if y is None else np.asarray(y)[rows]
        self.samples = self.transformed(self.points)
        self.ringed = np.isin(rows, svm.support_) & (self.total == svm.shape_fit_[0])
        given = names or (() if self.columns is None else list(self.columns))
        self.names = [literal(name) for name in given] or (["x"] if self.width == 1 else ["x₁", "x₂"])
        self.classes = getattr(svm, "classes_", np.array([-1, 1]))
        self.labels = list(labels or getattr(svm, "classes_", ("outlier", "inlier")))

    def _checked(self, X: Any) -> Samples:
        """A file's mixed columns are checked once they are scaled."""
        return X if isinstance(X, Records) else self.domain.like(self.svm.support_vectors_).check(X)

    @property
    def width(self) -> int:
        """The number of columns, if the space between the rows can be drawn; else 0."""
        numeric = self.tabular and self.svm.kernel_ is not None and self.points.dtype.kind in "biuf"
        if not numeric or (isinstance(self.domain, Vectors) and "binary" in self.kinds):
            return 0
        return int(self.points.shape[1])

    @property
    def kinds(self) -> set[str]:
        return set(self.domain.kinds(self.domain.min_width)) if isinstance(self.domain, Vectors) else {"real"}

    def _framed(self, X: Samples, step: Any) -> Any:
        """With the column names that this step was fitted with."""
        if not hasattr(step, "feature_names_in_") or hasattr(X, "columns"):
            return X
        import pandas

        return pandas.DataFrame(X, columns=step.feature_names_in_)

    def transformed(self, X: Samples) -> Samples:
        for step in self.steps:
            X = step.transform(self._framed(X, step))
        return np.asarray(X) if hasattr(X, "columns") else X

    def predict(self, samples: Samples) -> Array:
        return np.asarray(self.svm.predict(self._framed(samples, self.svm)))

    def leads(self, samples: Samples) -> Array:
        """Each class's decision value against its closest rival: 0 on its boundary, 1 on its margin."""
        values = self.svm.decision_function(self._framed(samples, self.svm))
        if values.ndim == 1:
            return np.column_stack([-values, values])
        first, second = np.triu_indices(len(self.classes), 1)
        rivals = (
            np.hstack([values[:, first == c], -values[:, second == c]]) for c in range(len(self.classes))
        )
        return np.column_stack([against.min(axis=1) for against in rivals])

    @property
    def has_margin(self) -> bool:
        return hasattr(self.svm, "classes_")

    @property
    def groups(self) -> Array:
        """Each row's position in `classes`: by its true label if there is one."""
        y = self.y if self.y is not None and self.has_margin else self.predict(self.samples)
        position = {label: at for at, label in enumerate(self.classes.tolist())}
        if foreign := set(y.tolist()) - position.keys():
            raise InputError(f"y holds {foreign.pop()!r}, which is not one of the model's classes.")
        return np.array([position[label] for label in y.tolist()])

    def span(self, values: Array, steps: int) -> Array:
        """Evenly over these values, and a little beyond if the kernel takes any number."""
        low, high = np.nanmin(values), np.nanmax(values)
        beyond = 0.08 * (high - low) * (self.kinds == {"real"}) if high > low else 0.5
        return np.linspace(low - beyond * (self.kinds == {"real"}), high + beyond, steps)

    def coordinates(self) -> Array:
        return dense(self.points).astype(np.float64)

    def scatter(self, ax: Any, *coordinates: Array, groups: Array | None = None) -> None:
        """The rows, with rings around the support vectors."""
        size = float(np.clip(5000 / len(self.ringed), 6, 28))
        flat = {"depthshade": False} if len(coordinates) == 3 else {}
        named = groups is not None and len(self.labels) <= MOST_NAMED
        for group in [0] if groups is None else np.unique(groups):
            rows = slice(None) if groups is None else groups == group
            label = " " + literal(self.labels[group], 24) if named else None  # "_x" alone would be hidden
            style = {"s": size, "color": colour(group), "marker": marker(group), "linewidths": 0, "zorder": 3}
            ax.scatter(*(values[rows] for values in coordinates), label=label, **style, **flat)
        if self.ringed.any():
            ring = {
                "s": 3.6 * size,
                "facecolors": "none",
                "edgecolors": INK,
                "linewidths": size / 36,
                "zorder": 4,
            }
            ax.scatter(
                *(values[self.ringed] for values in coordinates), label=" support vector", **ring, **flat
            )

    def finish(self, ax: Any, names: Sequence[str], remark: str = "") -> Any:
        """Titles and the legend. Returns the figure."""
        kernel = re.sub(
            r"\d+\.\d{5,}", lambda n: f"{float(n[0]):.4g}", repr(self.svm.kernel_ or "precomputed")
        )
        drawn = f"{len(self.ringed):,} of {self.total:,} rows drawn" if len(self.ringed) < self.total else ""
        cost = f"C={self.svm.C:g}" if self.has_margin and hasattr(self.svm, "C") else ""
        title = [
            f"{type(self.svm).__name__}{f'({cost})' * bool(cost)} with {literal(kernel, 54)}",
            remark,
            drawn,
        ]
        ax.set_title("\n".join(filter(None, title)), fontsize=10)
        ax.set(xlabel=names[0], ylabel=names[1])
        below = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.13), "frameon": False, "fontsize": 9}
        ax.legend(ncols=3 + (len(self.labels) > 2), **below)
        return ax.figure
