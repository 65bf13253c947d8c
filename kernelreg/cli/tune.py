"""`kernelreg tune`."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from kernelreg.cli import options
from kernelreg.cli.job import Job
from kernelreg.cli.progress import showing_progress
from kernelreg.cli.summary import print_summary
from kernelreg.cli.terminal import columns, note, say
from kernelreg.errors import InputError

RANKS_SHOWN = 10
# From the lowest score to the highest.
_SHADES = " .:+*#"


@click.command()
@click.option(
    "--kernel",
    "specs",
    multiple=True,
    metavar="SPEC",
    help="A kernel to try. Repeatable. [default: rbf, or one that suits the format]",
)
@click.option("--grid", multiple=True, metavar="NAME=A,B,...", help="Values of a parameter. Repeatable.")
@click.option(
    "--cv", type=click.IntRange(2), default=5, metavar="N", show_default=True, help="The number of folds."
)
@click.option(
    "--scoring",
    metavar="NAME",
    help="One of scikit-learn's scores. [default: r2, accuracy, or with class weights balanced_accuracy]",
)
@click.option("--plot", type=Path, metavar="FILE", help="Draw the heat map into a .png, .svg or .pdf.")
@options.training
def tune(
    job: Job, specs: Sequence[str], grid: Sequence[str], cv: int, scoring: str | None, plot: Path | None
) -> None:
    """Choose the kernel and its parameters by cross-validation.

    Without --grid, C and the kernel's parameters that are not set get ranges that suit the data. The best
    setting is trained again on all rows.

    \b
    Examples:
      kernelreg tune penguins.csv --target species --model best.model
      kernelreg tune a.libsvm --test b.libsvm --kernel rbf --kernel laplacian --plot scores.png
      kernelreg tune wine.csv --grid C=1,10,100 --grid gamma=0.01,0.1,1 --scoring f1_macro
    """
    ranges: dict[str, list[Any]] = {}
    for name, values in map(_range, grid):
        ranges.setdefault(name, []).extend(values)
    from kernelreg import plots
    from kernelreg.jobs.searching import baseline_of, score_on, search, usual_scoring

    with showing_progress():
        trainers = job.trainers(specs, plot)
        first = next(iter(trainers.values()))
        held_out, folds = first.read_test(job.test, job.reading), first.folds(cv)
        scoring = scoring or usual_scoring(first)
        found = search(trainers, ranges, folds, scoring)
        job.save(found.model)
        summary = found.trainer.summary(found.model, folds, held_out)
        summary["baseline_score"] = baseline = baseline_of(first, scoring)
        if held_out and "test" in summary["scores"]:
            summary["test_score"] = score_on(held_out, found.model, scoring)
    results = {
        "params": [trial["params"] for trial in found.trials],
        "mean_test_score": [math.nan if trial["score"] is None else trial["score"] for trial in found.trials],
    }
    if plot:
        plots.write(plots.heat_map(results, f"mean {scoring} in {cv} folds"), plot)
    if not job.as_json:
        beside = "" if baseline is None else f" (baseline {baseline:.4f})"
        say(f"Mean {scoring} in {cv} folds, best first{beside}\n{_ranking(found.trials)}\n")
        for grid_of_scores in plots.score_grids(results):
            if grid_of_scores.scores.size > 1:
                say(_heat_map(grid_of_scores) + "\n")
    best = {
        "best_params": found.trials[0]["params"],
        "best_score": found.trials[0]["score"],
        "edges": found.edges,
    }
    print_summary(summary | best | {"scoring": scoring, "trials": found.trials}, job.model, job.as_json)
    if found.edges:
        note(
            f"The best lies on the grid's edge in {', '.join(found.edges)}: a wider --grid may do better.",
            "yellow",
        )


def _range(text: str) -> tuple[str, list[Any]]:
    name, _, values = (part.strip() for part in text.partition("="))
    if not name or not values:
        raise InputError(f"--grid takes NAME=A,B,..., as in C=1,10,100, not {text!r}.")
    return name, [options.parsed(value.strip()) for value in values.split(",")]


def _setting(params: dict[str, Any]) -> str:
    from kernelreg.kernels.literals import literal

    return "  ".join(
        value if name == "kernel" else f"{name}={literal(value)}" for name, value in params.items()
    )


def _ranking(trials: list[dict[str, Any]]) -> str:
    scored = [trial for trial in trials if trial["score"] is not None]
    rows = [
        (rank, f"{t['score']:.4f}", f"{t['std']:.4f}", _setting(t["params"]))
        for rank, t in enumerate(scored[:RANKS_SHOWN], 1)
    ]
    text = columns([("rank", "score", "std", "setting"), *rows], ">>>")
    if len(scored) > RANKS_SHOWN:
        text += f"\n({len(scored) - RANKS_SHOWN} more in --json)"
    refused = [("", _setting(trial["params"]), trial["verdict"]) for trial in trials[len(scored) :]]
    return f"{text}\n\nRefused\n{columns(refused)}" if refused else text


def _heat_map(grid: Any) -> str:
    def cell(score: float, heat: float) -> str:
        return (
            "-    " if math.isnan(score) else f"{score:.4f} {_SHADES[round(heat * (len(_SHADES) - 1))] * 3}"
        )

    rows = [(name, *map(cell, *row)) for name, *row in zip(grid.rows, grid.scores, grid.heat, strict=True)]
    corner = " \\ ".join(filter(None, (grid.row_name, grid.column_name)))
    return f"{grid.title}\n" + columns([(corner, *grid.columns), *rows], ">")
