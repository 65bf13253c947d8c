"""`kernelreg predict`."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import click

from kernelreg.cli import options
from kernelreg.cli.outputs import check_outputs
from kernelreg.cli.progress import showing_progress
from kernelreg.cli.summary import HELPS_RARE_CLASSES, note_unpredicted, score_lines
from kernelreg.cli.terminal import note, one_line
from kernelreg.data.atomic import replacing
from kernelreg.data.samples import Array
from kernelreg.parallel.progress import report
from kernelreg.tables.exports import as_csv, as_json_lines, spelled
from kernelreg.tables.reading.cells import listing
from kernelreg.tables.reading.settings import Reading


@click.command()
@click.argument("model", type=Path)
@click.argument("data")
@click.option("-o", "--output", type=Path, metavar="FILE", help="Write a CSV file, with a header.")
@click.option("--probability", is_flag=True, help="Add each class's probability.")
@click.option("--decision", is_flag=True, help="Add the decision values.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
@click.option("--kernel", "specs", multiple=True, metavar="FILE.py:NAME", help="A kernel not installed.")
@click.option("--target", metavar="COLUMN", help="The true values, if not where training had them.")
@click.option("--text", metavar="COLUMN", help="The column for a model of text, if training had another.")
@click.option("--keep", multiple=True, metavar="COLUMN", help="Copy this column into the output. Repeatable.")
@options.reading
def predict(
    model: Path,
    data: str,
    output: Path | None,
    probability: bool,
    decision: bool,
    as_json: bool,
    specs: Sequence[str],
    target: str | None,
    text: str | None,
    keep: Sequence[str],
    reading: Reading,
) -> None:
    """Print one prediction for each row of a data file.

    MODEL comes from train, tune or kernelreg.save. If DATA has true values, the score goes to stderr.

    \b
    Examples:
      kernelreg predict penguins.model new_penguins.csv
      kernelreg predict penguins.model new_penguins.csv --probability --output labels.csv
      cat big.csv.gz | kernelreg predict my.model - --kernel my_kernel.py:overlap
    """
    check_outputs(output, plot=None, inputs=(model, data))
    from kernelreg.jobs.prediction import Predictor
    from kernelreg.models.files import load
    from kernelreg.registry.source import resolve
    from kernelreg.tables.reading.readers import read_batches

    with (
        showing_progress(bars=bool(output) or not sys.stdout.isatty()),
        replacing(output) if output else nullcontext() as file,
    ):
        predictor = Predictor(load(model, map(resolve, specs)), target)
        known = predictor.layout.reading(replace(reading, expected=[*keep, *filter(None, [text])]))
        tables = read_batches(data, replace(known, only=None) if text or keep else known)
        for done, columns in enumerate(
            predictor.stream(tables, text, probabilities=probability, decisions=decision, keep=keep)
        ):
            if file:
                file.write(as_json_lines(columns).encode() if as_json else as_csv(columns, header=not done))
            else:
                sys.stdout.write(as_json_lines(columns) if as_json else _lines(columns))
                sys.stdout.flush()
            report("predicting", done, 0)
    predictor.warn("standard input" if data == "-" else data)
    if score := predictor.score.result():
        recalls = [
            f"{label} {recall:.1%}" for label, recall in score.get("recall", {}).items() if recall is not None
        ]
        lines = list(score_lines(score))
        if recalls:
            lines.append(f"recall: {listing(recalls, 30)}")
        note("\n".join(map(one_line, lines)))
        note_unpredicted(score, f"here. {HELPS_RARE_CLASSES}")


def _lines(columns: Mapping[str, Array]) -> str:
    """Tab-separated, with no header."""
    return (
        "\n".join(
            map("\t".join, zip(*(spelled(column, one_line) for column in columns.values()), strict=True))
        )
        + "\n"
    )
