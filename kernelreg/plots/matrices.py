"""A kernel's Gram matrix and its eigenvalues."""

from typing import Any

import numpy as np

from kernelreg.data.samples import Array
from kernelreg.plots.canvas import ALARM, INK, colour, literal, new_figure, write_values

# A matrix up to this size has its values written in.
MOST_WRITTEN = 8


def gram(K: Array, title: str = "", mapped: Array | None = None) -> Any:
    """A Gram matrix beside its eigenvalues and, with `mapped` = ΦΦᵀ, the kernel against its feature map."""
    K, panels = np.asarray(K, dtype=np.float64), 2 + (mapped is not None)
    figure = new_figure(4.6 * panels, 4.2)
    figure.suptitle(literal(title, 50 * panels), fontsize=11)
    left, middle, *right = figure.subplots(1, panels)
    finite = np.isfinite(K)
    size = np.abs(K[finite]).max(initial=0) or 1.0
    left.set_facecolor("0.6")
    figure.colorbar(left.imshow(np.where(finite, K, np.nan), cmap="RdBu", vmin=-size, vmax=size), shrink=0.85)
    left.set_title("Gram matrix", fontsize=10)
    if len(K) <= MOST_WRITTEN:
        ticks = range(len(K)), [f"x{n + 1}" for n in range(len(K))]
        left.set_xticks(*ticks)
        left.set_yticks(*ticks)
        write_values(left, K, np.abs(K) > 0.6 * size, ".3g")
    if finite.all():
        values = np.linalg.eigvalsh((K / size + K.T / size) / 2)[::-1]
        negative = values < -10 * len(K) * np.finfo(float).eps
        places, colours = np.arange(1, len(K) + 1), np.where(negative, ALARM, colour(0))
        middle.vlines(places, 0, values * size, colours)
        middle.scatter(places, values * size, 18, colours)
        middle.axhline(0, color=INK, linewidth=0.8)
        middle.locator_params(axis="x", integer=True)
        kind = "Eigenvalues" + (" of its symmetric part" if not np.allclose(K / size, K.T / size) else "")
        middle.set_title(f"{kind}: the least is {values[-1] * size:.3g}", fontsize=10)
    else:
        middle.text(0.5, 0.5, "No eigenvalues: some values are not finite", ha="center")
        middle.set_axis_off()
    for ax in right:
        ax.scatter(K.ravel(), np.ravel(mapped), 14, colour(0))  # type: ignore[arg-type]
        ax.axline((K[finite][:1].sum(),) * 2, slope=1, color=INK, linewidth=0.8)
        ax.set(xlabel="k(x, y)", ylabel="φ(x)·φ(y)")
        ax.set_title("A true feature map lies on the line", fontsize=10)
    return figure
