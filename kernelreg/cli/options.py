"""The options that several commands share."""

from collections.abc import Callable, Collection
from dataclasses import fields
from functools import reduce, wraps
from pathlib import Path
from typing import Any

from click import Choice, IntRange, argument, option

from kernelreg.cli.job import Job
from kernelreg.errors import InputError
from kernelreg.tables.reading.settings import Reading, Roles

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def stacked(*decorators: Decorator) -> Decorator:
    return lambda command: reduce(lambda inner, decorate: decorate(inner), reversed(decorators), command)


def bundled(name: str, build: Callable[..., Any], members: Collection[str]) -> Decorator:
    """Several arguments reach the command as one: `name=build(**their values)`."""

    def bundle(command: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(command)
        def with_bundle(**given: Any) -> Any:
            group = build(**{member: given.pop(member) for member in members})
            return command(**given, **{name: group})

        return with_bundle

    return bundle


def gathered(name: str, build: Callable[..., Any], **members: dict[str, Any]) -> Decorator:
    """An option for each member, and all of them bundled."""
    options = (
        option(f"--{member.replace('_', '-')}", *each.pop("also", ()), **each)
        for member, each in members.items()
    )
    return stacked(*options, bundled(name, build, members))


def _value(metavar: str, meaning: str, kind: Any = str, **more: Any) -> dict[str, Any]:
    return {"metavar": metavar, "help": meaning, "type": kind, **more}


def _values(metavar: str, meaning: str) -> dict[str, Any]:
    return _value(metavar, f"{meaning} Repeatable.", multiple=True)


def parsed(text: str) -> Any:
    """A number or a truth value if the text is one, and else the text."""
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            pass
    return {"true": True, "false": False, "none": None}.get(text.lower(), text)


def _delimiter(text: str) -> str:
    if text in ("tab", r"\t"):
        return "\t"
    if len(text) != 1 or text in '"\r\n':
        raise InputError(f"{text!r} is not one character or the word tab.")
    return text


def _estimator_params(**given: Any) -> dict[str, Any]:
    names = {"cost": "C", "jobs": "n_jobs"}
    return {names.get(n, n): v for n, v in given.items() if v is not False and v not in (None, ())}


reading = gathered(
    "reading",
    Reading,
    missing=_values("WORD", "One more spelling of missing."),
    not_missing=_values("WORD", "A class or category, though spelled like NA or null."),
    delimiter=_value("CHAR", "What parts the cells: one character, or tab.", _delimiter),
    decimal=_value("[.|,]", "The decimal mark.", Choice([".", ","])),
    encoding=_value("NAME", "If not UTF-8, UTF-16 or Windows-1252."),
    header_line=_value("N", "The line of column names; 0 for none.", IntRange(0)),
    sheet=_value("NAME", "The sheet of a workbook. By default, the largest."),
    dates=_value("[dmy|mdy]", "Whether the day or the month comes first.", Choice(["dmy", "mdy"])),
)
_roles = gathered(
    "roles",
    Roles,
    target=_value(
        "COLUMN",
        "The column to predict, by name or by position from 1. By default the one named target, label, "
        "class or y, or else the last.",
    ),
    ignore=_values("COLUMN", "Leave this column out."),
    numeric=_values("COLUMN", "Take it as numbers."),
    categorical=_values("COLUMN", "Take it as categories."),
    text=_value("COLUMN", "The column for a kernel on strings or sets."),
    group=_value("COLUMN", "Keep rows with one value in one fold. By default, an identifier that repeats."),
    time=_value("COLUMN", "Score each fold on later rows than it is trained on."),
    weight=_value("COLUMN", "Weigh each row, in training and in the scores."),
)
_params = gathered(
    "params",
    _estimator_params,
    cost=_value(
        "X",
        "The cost of a margin violation. In a regression it is multiplied by the target's spread, "
        "unless --scale is none. [default: 1]",
        float,
        also=["-C"],
    ),
    nu=_value("X", "Use the nu form: the largest share of violations.", float),
    epsilon=_value(
        "X", "Regression errors below this cost nothing. [default: a tenth of the target's spread]", float
    ),
    gamma=_value("X", "The kernel's gamma: a number, scale or auto.", parsed),
    degree=_value("N", "The kernel's degree.", int),
    coef0=_value("X", "The kernel's offset.", float),
    class_weight=_values("LABEL=W", "A class's weight, or the word balanced."),
    probability={"is_flag": True, "help": "Also learn class probabilities."},
    learn_weights={"is_flag": True, "help": "Learn a weight for each part of a sum of kernels."},
    tol=_value("X", "The optimality gap at which to stop. [default: 0.001]", float),
    cache_size=_value("MB", "Memory for kernel values. [default: 200]", float),
    jobs=_value("N", "Threads. By default, one for each core.", int),
)
as_json = option("--json", "as_json", is_flag=True, help="Print JSON.")
training = stacked(
    argument("data"),
    option(
        "--task",
        type=Choice(["classification", "regression", "one-class"]),
        help="By default the target's values decide.",
    ),
    option(
        "--scale",
        type=Choice(["standard", "minmax", "none"]),
        help="minmax maps to [-1, 1]. By default the kernel's domain decides.",
    ),
    option("--test", metavar="FILE", help="Score the model on this file too."),
    option("--model", type=Path, metavar="FILE", help="Save the model here."),
    as_json,
    _roles,
    _params,
    reading,
    bundled("job", Job, [each.name for each in fields(Job)]),
)
