"""`kernelreg train`."""

from pathlib import Path
from typing import Any

import click

from kernelreg.cli import options
from kernelreg.cli.job import Job
from kernelreg.cli.progress import showing_progress
from kernelreg.cli.summary import print_summary


@click.command()
@click.option(
    "--kernel",
    metavar="SPEC",
    help="A name, an expression or FILE.py:NAME. [default: rbf, or one that suits the format]",
)
@click.option("--cv", type=click.IntRange(2), metavar="N", help="Score by N-fold cross-validation too.")
@click.option("--plot", type=Path, metavar="FILE", help="Draw the model into a .png, .svg or .pdf.")
@options.training
def train(job: Job, kernel: str | None, cv: int | None, plot: Path | None) -> None:
    """Train a model on a data file, and score it.

    DATA is CSV, TSV, xlsx, Parquet, ARFF, FASTA, .ts, LIBSVM text or .npz, compressed or not, a folder of
    graphs, or - for standard input.

    \b
    Examples:
      kernelreg train penguins.csv --target species --cv 5 --model penguins.model
      kernelreg train houses.xlsx --target price -C 10 --plot fit.png
      kernelreg train messages.tsv --kernel "normalized(spectrum)" --class-weight balanced
      kernelreg train a.libsvm --test b.libsvm --scale minmax --kernel "rbf(gamma=2)" -C 2
      kernelreg train readings.csv --task one-class --nu 0.05
    """
    with showing_progress():
        (trainer,) = job.trainers([] if kernel is None else [kernel], plot).values()
        held_out, folds = trainer.read_test(job.test, job.reading), trainer.folds(cv) if cv else None
        fitted = trainer.fit()
        job.save(fitted)
        summary = trainer.summary(fitted, folds, held_out)
    print_summary(summary, job.model, job.as_json)
    if plot:
        from kernelreg import plots
        from kernelreg.jobs.prediction import Predictor

        if "test" in summary["scores"] and held_out and summary["task"] == "regression":
            truth: Any = Predictor(fitted).truth(held_out)
            known = truth == truth
            figure = plots.tube(fitted, held_out.rows(known), truth[known], held_out=True)
        else:
            figure = plots.picture(fitted, trainer.data.table, trainer.data.y)
        plots.write(figure, plot)
