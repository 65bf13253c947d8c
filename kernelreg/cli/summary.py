"""How a trained model and its scores are printed."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kernelreg.cli.terminal import columns, note, one_line, say, say_json
from kernelreg.tables.reading.cells import listing

# Above this share of support vectors a model has memorised its rows rather than found a margin.
CROWDED = 0.9
# A confusion matrix of more classes does not fit a screen. --json always has it.
MOST_SHOWN_CLASSES = 30
HELPS_RARE_CLASSES = "Training with --class-weight balanced makes small classes count as much as large ones."
_SCORES = {
    "training": "Training",
    "cross_validation": "Held-out (cross-validation)",
    "test": "Held-out (test file)",
}


def print_summary(summary: dict[str, Any], model: Path | None, as_json: bool) -> None:
    if as_json:
        say_json(summary)
    else:
        say(
            "\n\n".join(filter(None, (_data(summary), _model(summary), _features(summary), _scores(summary))))
        )
    for kind, score in list(summary["scores"].items())[-1:]:
        remedy = (
            "A larger -C, or `kernelreg tune`, may help." if summary["class_weighted"] else HELPS_RARE_CLASSES
        )
        note_unpredicted(score, f"on the {'training' if kind == 'training' else 'held-out'} rows. {remedy}")
    if (share := summary["support_vectors"] / summary["rows"]) > CROWDED:
        note(
            f"Nearly every row ({share:.0%}) is a support vector: a sign of overfitting, or that little was "
            "learnt. Check a held-out score, and try a smoother kernel or `kernelreg tune`.",
            "yellow",
        )
    if model:
        note(f"Saved the model to {model}.")


def note_unpredicted(score: dict[str, Any], more: str) -> None:
    if never := [repr(label) for label in score.get("never_predicted", ())]:
        subject = f"The class {never[0]} is" if len(never) == 1 else f"The classes {listing(never, 8)} are"
        note(f"{subject} never predicted {more}", "yellow")


def _data(summary: dict[str, Any]) -> str:
    aim = f" of {summary['target']!r}" if summary["task"] != "one-class" else ""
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
            *(("Learnt weight", f"{each['weight']:<9g} {each['part']}") for each in summary["part_weights"]),
            *([("Folds", summary["folds"])] if summary["folds"] else []),
            *(
                [("Row weights", f"{summary['weighted_by']!r}, in training and in the scores")]
                if summary["weighted_by"]
                else []
            ),
        ]
    )


def _features(summary: dict[str, Any]) -> str:
    rows = [
        (
            "",
            repr(each["feature"]),
            f"{each['weight']:.3g}",
            f"for {each['for']}, against {each['against']}" if each["for"] else "",
        )
        for each in summary["strongest_features"]
    ]
    return f"Strongest features\n{columns(rows, '<<>')}" if rows else ""


def _scores(summary: dict[str, Any]) -> str:
    lines = [
        (_SCORES[kind] * (not at), line)
        for kind, score in summary["scores"].items()
        for at, line in enumerate(score_lines(score))
    ]
    if summary.get("test_score") is not None:
        lines.append(("", f"{summary['scoring']} {summary['test_score']:.4f}, the score that was tuned"))
    text, (kind, score) = columns(lines), list(summary["scores"].items())[-1]
    labels = score.get("labels", ())
    if not labels:
        return text
    recalls = [*map(_share, score["recall"].values()), _share(0)]
    if len(labels) > MOST_SHOWN_CLASSES:
        return f"{text}\n\n{_SCORES[kind]} recall\n{columns(zip(labels, recalls, strict=False), '<>')}"
    rows = [
        (label, *row, recall)
        for label, row, recall in zip([*labels, "(other)"], score["confusion"], recalls, strict=False)
    ]
    matrix = columns([("true \\ predicted", *labels, "recall"), *rows], "<" + ">" * (len(labels) + 1))
    return f"{text}\n\n{_SCORES[kind]} confusion matrix\n{matrix}"


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"


def score_lines(score: dict[str, Any]) -> list[str]:
    rows = score["rows"]
    if "outliers" in score:
        return [f"outliers {score['outliers'] / rows:.1%} ({score['outliers']}/{rows})"]
    if "accuracy" not in score:
        r2 = "" if score["r2"] is None else f"R2 {score['r2']:.4f}, "
        baseline = f"baseline R2 0, RMSE {score['baseline']:.6g} (always the mean)"
        return [f"{r2}RMSE {score['rmse']:.6g}, MAE {score['mae']:.6g} ({rows} rows); {baseline}"]
    return [
        f"accuracy {round(100 * score['accuracy'], 3):g}% ({score['correct']}/{rows}); "
        f"baseline {score['baseline']:.1%} (always {score['commonest']})",
        f"balanced accuracy {score['balanced_accuracy']:.1%}; baseline {score['balanced_baseline']:.1%}"
        + ("" if score["auc"] is None else f". AUC {score['auc']:.4f}; baseline 0.5"),
    ]


def _verdict(summary: Mapping[str, Any]) -> str:
    tested = f"tested on {summary['probes']} probes and {summary['tested_rows']:,} rows"
    return f"{summary['verdict']} ({'proved' if summary['proved'] else tested})"
