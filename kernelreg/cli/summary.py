"""How a trained model and its scores are printed."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kernelreg.cli.terminal import columns, note, one_line, say, say_json
from kernelreg.tables.reading.table import listing

# Above this share of support vectors a model has memorised its rows rather than found a margin.
CROWDED = 0.9
# A confusion matrix of more classes does not fit a screen. --json always has it.
MOST_SHOWN_CLASSES = 30
_SCORES = {
    "training": "Training",
    "cross_validation": "Held-out (cross-validation)",
    "test": "Held-out (test file)",
}


def print_summary(summary: dict[str, Any], model: Path | None, as_json: bool) -> None:
    if as_json:
        say_json(summary)
    else:
        say("\n\n".join((_data(summary), _model(summary), _scores(summary["scores"]))))
    if (share := summary["support_vectors"] / summary["rows"]) > CROWDED:
        note(
            f"Nearly every row ({share:.0%}) is a support vector: a sign of overfitting, or that little was "
            "learnt. Check a held-out score, and try a smoother kernel or `kernelreg tune`.",
            "yellow",
        )
    if model:
        note(f"Saved the model to {model}.")


def _data(summary: dict[str, Any]) -> str:
    aim = f" of {summary['target']!r}" * (summary["task"] != "one-class")
    classes = f" into {len(labels)} classes ({listing(labels, 8)})" if (labels := summary["classes"]) else ""
    alike: dict[tuple[str, str], list[str]] = {}
    for column in summary["columns"]:
        alike.setdefault((column["role"], column["detail"]), []).append(column["name"])
    rows = []
    for treatment, names in alike.items():  # hundreds of pixels take one line
        shown = names if len(names) <= 25 else [f"{names[0]} and {len(names) - 1} more"]
        rows += [("", name, *treatment) for name in shown]
    order = {column["name"]: at for at, column in enumerate(summary["columns"])}
    rows.sort(key=lambda row: order.get(row[1], len(order)))
    heading = f"{summary['data']}: {summary['rows']} rows, {summary['task']}{aim}{classes}"
    return one_line(heading) + "\n" + columns(rows)


def _model(summary: dict[str, Any]) -> str:
    given, unit = (
        {name: float(value) for name, value in summary["parameters"].items()},
        summary["target_unit"],
    )
    params = ", ".join(f"{name}={value * (unit if name == 'C' else 1):g}" for name, value in given.items())
    origin = f": -C {given['C']:g} times the target's spread, {unit:g}" if unit != 1 else ""
    vectors, rows = summary["support_vectors"], summary["rows"]
    return columns(
        [
            ("Kernel", summary["kernel"]),
            ("Verdict", _verdict(summary)),
            ("Model", f"{summary['estimator']}({params}){origin}"),
            ("Support vectors", f"{vectors} of {rows} rows ({vectors / rows:.1%})"),
        ]
    )


def _scores(scores: dict[str, dict[str, Any]]) -> str:
    text = columns((_SCORES[kind], score_line(score)) for kind, score in scores.items())
    kind, score = list(scores.items())[-1]
    labels = score.get("labels", ())
    if not 0 < len(labels) <= MOST_SHOWN_CLASSES:
        return text
    rows = [(label, *row) for label, row in zip([*labels, "(other)"], score["confusion"], strict=False)]
    matrix = columns([("true \\ predicted", *labels), *rows], "<" + ">" * len(labels))
    return f"{text}\n\n{_SCORES[kind]} confusion matrix\n{matrix}"


def score_line(score: dict[str, Any]) -> str:
    rows = score["rows"]
    if "accuracy" in score:
        return f"accuracy {round(100 * score['accuracy'], 3):g}% ({score['correct']}/{rows})"
    if "outliers" in score:
        return f"outliers {score['outliers'] / rows:.1%} ({score['outliers']}/{rows})"
    r2 = "" if score["r2"] is None else f"R2 {score['r2']:.4f}, "
    return f"{r2}RMSE {score['rmse']:.6g}, MAE {score['mae']:.6g} ({rows} rows)"


def _verdict(summary: Mapping[str, Any]) -> str:
    tested = f"tested on {summary['probes']} probes and {summary['tested_rows']:,} rows"
    return f"{summary['verdict']} ({'proved' if summary['proved'] else tested})"
