"""Figures, colours and text. matplotlib is an extra, and is imported only when something is drawn."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from kernelreg.data.atomic import PathLike, replacing, require_writable
from kernelreg.data.samples import Array
from kernelreg.errors import InputError, KernelregError

FORMATS = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
INK, ALARM = "#222222", "#c81e1e"
# Okabe and Ito's colours, which most colour-blind readers can tell apart. Markers take over beyond them.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8c7f00")
_MARKERS = "o^sDvP"


def require(path: PathLike | None = None) -> None:
    """Fail now if no picture can be drawn, or written to `path`."""
    if not find_spec("matplotlib"):
        raise KernelregError('Pictures need matplotlib: pip install matplotlib (the "plot" extra).')
    if path is not None:
        if Path(path).suffix.lower() not in FORMATS:
            raise InputError(f"Cannot draw into {path}: its name must end in {', '.join(FORMATS)}.")
        require_writable(path)


def write(figure: Any, path: PathLike) -> None:
    require(path)
    with replacing(path) as stream:
        figure.savefig(stream, format=Path(path).suffix.lower()[1:], dpi=110)


def new_figure(width: float = 7, height: float = 5.2) -> Any:
    require()
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def literal(text: object, longest: int = 60) -> str:
    """Text that matplotlib shows as it is, and not as mathematics."""
    shown = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))
    return (shown if len(shown) <= longest else shown[: longest - 1] + "…").replace("$", r"\$")


def write_values(ax: Any, values: Array, dark: Array, form: str, gap: str = "nan") -> None:
    """Write each cell of an image in, light where the cell is dark."""
    for (row, column), value in np.ndenumerate(values):
        text, shade = gap if np.isnan(value) else format(value, form), "white" if dark[row, column] else INK
        ax.text(column, row, text, ha="center", va="center", fontsize=8, color=shade)


def colour(group: int) -> str:
    return _COLOURS[group % len(_COLOURS)]


def marker(group: int) -> str:
    return _MARKERS[group % len(_MARKERS)]
