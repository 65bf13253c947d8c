"""The files that a command will write."""

from pathlib import Path

from kernelreg.data.atomic import PathLike, require_writable
from kernelreg.errors import InputError


def check_outputs(file: Path | None, plot: Path | None, inputs: tuple[PathLike | None, ...]) -> None:
    """Before any work is done, make sure that they can be written and that nothing is lost by it."""
    if file:
        if file.suffix == ".py":
            raise InputError(f"Will not write {file}: a .py file is for a kernel's code.")
        require_writable(file, inputs)
    if plot:
        from kernelreg import plots

        plots.require(plot)
        require_writable(plot, (*inputs, file))
