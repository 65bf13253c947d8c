"""`kernelreg train`."""

from pathlib import Path
from typing import Any

import click

from kernelreg.cli import options
from kernelreg.cli.outputs import check_outputs
from kernelreg.cli.progress import showing_progress
from kernelreg.cli.summary import print_summary
from kernelreg.files.columns.roles import Roles
from kernelreg.files.reading.table import Reading


@click.command()
@click.argument("data")
@click.option(
    "--kernel",
    default="rbf",
    metavar="SPEC",
    show_default=True,
    help="A name, an expression or FILE.py:NAME.",
)
@click.option("--cv", type=click.IntRange(2), metavar="N", help="Score by N-fold cross-validation too.")
@click.option("--plot", type=Path, metavar="FILE", help="Draw the model into a .png, .svg or .pdf.")
@options.training
def train(
    data: str,
    kernel: str,
    cv: int | None,
    plot: Path | None,
    task: str | None,
    scale: str | None,
    test: str | None,
    model: Path | None,
    as_json: bool,
    roles: Roles,
    params: dict[str, Any],
    reading: Reading,
) -> None:
    """Train a model on a data file, and score it.

    DATA is CSV, TSV, xlsx, LIBSVM text or .npz, gzipped or not, or - for standard input.

    \b
    Examples:
      kernelreg train penguins.csv --target species --cv 5 --model penguins.model
      kernelreg train houses.xlsx --target price -C 10 --plot fit.png
      kernelreg train messages.tsv --kernel "normalized(spectrum)" --class-weight balanced
      kernelreg train a.libsvm --test b.libsvm --scale minmax --kernel "rbf(gamma=2)" -C 2
      kernelreg train readings.csv --task one-class --nu 0.05
    """
    check_outputs(model, plot=plot, inputs=(data, test))
    from kernelreg.files.models import save
    from kernelreg.registry.source import resolve
    from kernelreg.workflow.dataset import Source
    from kernelreg.workflow.training import Trainer

    with showing_progress():
        chosen = resolve(kernel)
        trainer = Trainer(
            Source.read(data, roles, reading, task).dataset(chosen, scale), params, scale != "none"
        )
        held_out, folds = trainer.read_test(test, reading), trainer.folds(cv) if cv else None
        fitted = trainer.fit()
        if model:
            save(fitted, model)
        summary = trainer.summary(fitted, folds, held_out)
    print_summary(summary, model, as_json)
    if plot:
        from kernelreg import plots

        plots.write(plots.picture(fitted, trainer.data.table, trainer.data.y), plot)
