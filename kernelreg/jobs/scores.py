"""Scores that are added up a batch at a time."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kernelreg.data.samples import Array


@dataclass
class Confusion:
    labels: list[str]
    pairs: Counter[tuple[str, str]] = field(default_factory=Counter)

    def add(self, truth: Array, predicted: Array) -> None:
        known = truth != ""
        self.pairs.update(zip(truth[known], predicted[known], strict=True))

    def result(self) -> dict[str, Any] | None:
        """`confusion` has a row for each of `labels`, and a last one for labels that training never saw."""
        if not (rows := self.pairs.total()):
            return None
        position = {label: at for at, label in enumerate(self.labels)}
        matrix = np.zeros((len(position) + 1, len(position)), np.int64)
        for (truth, predicted), times in self.pairs.items():
            matrix[position.get(truth, -1), position[predicted]] += times
        right, matrix = int(matrix.trace()), matrix if matrix[-1].any() else matrix[:-1]
        return {
            "rows": rows,
            "correct": right,
            "accuracy": right / rows,
            "labels": self.labels,
            "confusion": matrix,
        }


@dataclass
class Errors:
    origin: float | None = None  # sums about a value of the data keep their digits
    sums: Array = field(default_factory=lambda: np.zeros(5))

    def add(self, truth: Array, predicted: Array) -> None:
        known = ~np.isnan(truth)
        if known.any():
            self.origin = truth[known][0] if self.origin is None else self.origin
            moved, error = truth[known] - self.origin, (predicted - truth)[known]
            self.sums += len(moved), moved.sum(), moved @ moved, error @ error, np.abs(error).sum()

    def result(self) -> dict[str, Any] | None:
        """`r2` is None when the true values do not vary."""
        rows, total, squares, squared_error, absolute_error = self.sums.tolist()
        if not rows:
            return None
        variation = squares - total**2 / rows
        r2 = 1 - squared_error / variation if variation > 0 else None
        return {
            "rows": int(rows),
            "r2": r2,
            "rmse": (squared_error / rows) ** 0.5,
            "mae": absolute_error / rows,
        }


@dataclass
class Outliers:
    rows: int = 0
    outside: int = 0

    def add(self, truth: Array, predicted: Array) -> None:
        self.rows += len(predicted)
        self.outside += int((predicted < 0).sum())

    def result(self) -> dict[str, Any] | None:
        return {"rows": self.rows, "outliers": self.outside}
