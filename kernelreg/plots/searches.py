"""The scores of a search over parameters, as heat maps."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from kernelreg.data.samples import Array
from kernelreg.plots.canvas import ALARM, literal, new_figure, write_values


@dataclass(frozen=True)
class ScoreGrid:
    """One kernel's scores over its two most varied parameters, each the best over any others."""

    title: str
    row_name: str
    column_name: str
    rows: list[str]
    columns: list[str]
    scores: Array
    heat: Array  # from 0 to 1, by rank among all scores: a few bad settings must not wash out the good ones


def score_grids(search: Any) -> list[ScoreGrid]:
    results: Mapping[str, Any] = getattr(search, "cv_results_", search)
    scores = np.asarray(results["mean_test_score"], dtype=np.float64)
    ranked = np.unique(scores[~np.isnan(scores)])
    by_kernel: dict[str, list[tuple[dict[str, Any], float]]] = {}
    for params, score in zip(results["params"], scores, strict=True):
        params = dict(params)
        kernel = next((params.pop(name) for name in list(params) if name.rpartition("__")[2] == "kernel"), "")
        by_kernel.setdefault(str(kernel), []).append((params, score))
    scored = {
        name: trials for name, trials in by_kernel.items() if not np.isnan([s for _, s in trials]).all()
    }
    return [_grid(name, trials, ranked) for name, trials in scored.items()]


def _grid(title: str, trials: list[tuple[dict[str, Any], float]], ranked: Array) -> ScoreGrid:
    values: dict[str, dict[str, Any]] = {"": {}, " ": {}}  # stand-ins, should fewer than two parameters vary
    for params, _ in trials:
        for name in {**values, **params}:
            values.setdefault(name, {})[_shown(params.get(name, ""))] = params.get(name, "")
    varied = sorted(values, key=lambda name: (-len(values[name]), not name.strip(), name))
    names = sorted(varied[:2])
    axes = [sorted(values[name], key=lambda text: _order(values[name][text])) for name in names]
    scores = np.full([len(axis) for axis in axes], np.nan)
    for params, score in trials:
        at = tuple(axis.index(_shown(params.get(name, ""))) for name, axis in zip(names, axes, strict=True))
        scores[at] = np.fmax(scores[at], score)
    if others := [_short(name) for name in varied[2:] if len(values[name]) > 1]:
        title += f" (the best over {', '.join(others)})"
    heat = np.where(np.isnan(scores), np.nan, (np.searchsorted(ranked, scores) + 1) / len(ranked))
    return ScoreGrid(title.strip(), _short(names[0]), _short(names[1]), axes[0], axes[1], scores, heat)


def _shown(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _order(value: Any) -> tuple[float, str]:
    return (float(value), "") if isinstance(value, Real) else (np.inf, str(value))


def _short(name: str) -> str:
    return name.strip().rpartition("kernel__")[2].removeprefix("svm__")


def heat_map(search: Any, title: str = "mean cross-validated score") -> Any:
    """Draw the result of `tune` or `GridSearchCV`, one panel for each kernel. The best setting is framed."""
    grids = score_grids(search)
    across = min(len(grids), 3)
    down = -(-len(grids) // across)
    figure = new_figure(0.6 + 4.6 * across, 4.2 * down)
    figure.suptitle(literal(title), fontsize=11)
    best = max(np.nanmax(grid.scores) for grid in grids)
    for place, grid in enumerate(grids, 1):
        ax = figure.add_subplot(down, across, place, facecolor="0.85")
        ax.imshow(grid.heat, cmap="YlGnBu", vmin=0, vmax=1.1, aspect="auto")
        write_values(ax, grid.scores, grid.heat > 0.6, ".4f", gap="refused")
        for row, column in np.argwhere(grid.scores == best):
            ax.fill(
                column + np.array([-1, 1, 1, -1]) * 0.47,
                row + np.array([-1, -1, 1, 1]) * 0.47,
                fill=False,
                color=ALARM,
                lw=2,
            )
        ax.set_xticks(range(len(grid.columns)), map(literal, grid.columns))
        ax.set_yticks(range(len(grid.rows)), map(literal, grid.rows))
        ax.set(xlabel=literal(grid.column_name), ylabel=literal(grid.row_name))
        ax.set_title(literal(grid.title), fontsize=10)
    return figure
