"""`kernelreg export`."""

from collections.abc import Sequence
from pathlib import Path

import click

from kernelreg.cli.outputs import check_outputs
from kernelreg.cli.terminal import note


@click.command()
@click.argument("model", type=Path)
@click.option(
    "--to", type=click.Choice(["onnx", "libsvm"]), default="onnx", show_default=True, help="The format."
)
@click.option("-o", "--output", type=Path, required=True, metavar="FILE", help="The file to write.")
@click.option("--kernel", "specs", multiple=True, metavar="FILE.py:NAME", help="A kernel not installed.")
def export(model: Path, to: str, output: Path, specs: Sequence[str]) -> None:
    """Write a model for ONNX Runtime or LIBSVM.

    \b
    Examples:
      kernelreg export houses.model --to onnx -o houses.onnx
      kernelreg export unscaled.model --to libsvm -o unscaled.libsvm
    """
    check_outputs(output, plot=None, inputs=(model,))
    from kernelreg.models import exporting
    from kernelreg.models.files import load
    from kernelreg.registry.source import resolve

    exporting.export(load(model, map(resolve, specs)), output, to)
    note(f"Wrote {output}.")
