"""Scores that are added up a batch at a time. Each comes with that of a model which has learnt nothing."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kernelreg.data.samples import Array


class Confusion:
    """A class is its place in `labels`. One more is for labels that training never saw, and −1 for none."""

    def __init__(self, labels: list[str]) -> None:
        self.labels, self.ranked = labels, list[tuple[Array, Array, Array]]()
        self.counts, self.weights = np.zeros((2, len(labels) + 1, len(labels)))

    def add(self, truth: Array, predicted: Array, weights: Array, decisions: Array | None) -> None:
        known = truth >= 0
        cells = (truth * len(self.labels) + predicted)[known]
        for total, each in ((self.counts, None), (self.weights, weights[known])):
            total += np.bincount(cells, each, total.size).reshape(total.shape)
        if decisions is not None:
            known &= truth < 2
            self.ranked.append((decisions[known], truth[known] == 1, weights[known]))

    def result(self) -> dict[str, Any] | None:
        if not self.weights.any():
            return None
        counts, totals = self.counts.astype(np.int64), self.weights.sum(axis=1)
        recalls = [
            right / total if total else None
            for right, total in zip(self.weights.diagonal(), totals, strict=False)
        ]
        commonest = int(totals.argmax())
        never = [
            label
            for label, row, column in zip(self.labels, totals, counts.T, strict=False)
            if row and not column.any()
        ]
        return {
            "rows": int(counts.sum()),
            "correct": int(counts.trace()),
            "accuracy": self.weights.trace() / totals.sum(),
            "baseline": totals[commonest] / totals.sum(),
            "commonest": [*self.labels, "(other)"][commonest],
            "balanced_accuracy": sum(filter(None, recalls)) / np.count_nonzero(totals),
            "balanced_baseline": 1 / np.count_nonzero(totals),
            "auc": _area(*map(np.concatenate, zip(*self.ranked, strict=True))) if self.ranked else None,
            "labels": self.labels,
            "recall": dict(zip(self.labels, recalls, strict=True)),
            "never_predicted": never,
            "confusion": counts if counts[-1].any() else counts[:-1],
        }


def _area(values: Array, positive: Array, weights: Array) -> float | None:
    """Under the ROC curve: the chance that a positive row outranks a negative one, with ties as half."""
    ranks = np.unique(values, return_inverse=True)[1]
    above, below = (np.bincount(ranks, weights * side) for side in (positive, ~positive))
    pairs = above.sum() * below.sum()
    return float(above @ (below.cumsum() - below / 2) / pairs) if pairs else None


@dataclass
class Errors:
    rows: int = 0
    origin: float | None = None  # sums about a value of the data keep their digits
    sums: Array = field(default_factory=lambda: np.zeros(5))

    def add(self, truth: Array, predicted: Array, weights: Array, decisions: Array | None) -> None:
        if (known := ~np.isnan(truth)).any():
            self.origin = truth[known][0] if self.origin is None else self.origin
            moved, error = truth[known] - self.origin, (predicted - truth)[known]
            self.sums += (
                np.array([np.ones(len(moved)), moved, moved**2, error**2, np.abs(error)]) @ weights[known]
            )
            self.rows += len(moved)

    def result(self) -> dict[str, Any] | None:
        """`r2` is None when the true values do not vary. `baseline` is the RMSE of their mean."""
        if not self.sums[0]:
            return None
        mean, square, squared_error, absolute_error = (self.sums[1:] / self.sums[0]).tolist()
        variance = max(0, square - mean**2)
        return {
            "rows": self.rows,
            "r2": 1 - squared_error / variance if variance else None,
            "rmse": squared_error**0.5,
            "mae": absolute_error,
            "baseline": variance**0.5,
        }


@dataclass
class Outliers:
    rows: int = 0
    outside: int = 0

    def add(self, truth: Array, predicted: Array, weights: Array, decisions: Array | None) -> None:
        self.rows += len(predicted)
        self.outside += int((predicted < 0).sum())

    def result(self) -> dict[str, Any] | None:
        return {"rows": self.rows, "outliers": self.outside}
