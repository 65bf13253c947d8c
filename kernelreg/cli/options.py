"""The options that several commands share. Each group is a function from its options to one value."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from kernelreg.core.errors import InputError
from kernelreg.files.roles import Roles
from kernelreg.files.table import Reading

Command = Callable[..., None]


def grouped(**groups: Callable[..., Any]) -> Callable[[Command], Command]:
    """Show typer each group's options in place of the command's parameter of that name."""

    def decorate(command: Command) -> Command:
        own = inspect.signature(command).parameters
        members = {name: inspect.signature(group).parameters for name, group in groups.items()}

        @wraps(command)
        def gathered(**given: Any) -> None:
            made = {
                name: groups[name](**{each: given.pop(each) for each in members[name]}) for name in groups
            }
            command(**given, **made)

        shown = [each for name in own for each in members.get(name, {name: own[name]}).values()]
        vars(gathered)["__signature__"] = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in shown])
        gathered.__annotations__ = {each.name: each.annotation for each in shown}
        return gathered

    return decorate


def option(metavar: str, meaning: str, *names: str, **limits: Any) -> Any:
    return Option(*names, metavar=metavar, help=meaning, show_default=False, **limits)


Data = Annotated[
    str, Argument(metavar="DATA", help="CSV, TSV, xlsx, LIBSVM text or .npz, gzipped or not; - for stdin.")
]
Target = Annotated[str | None, option("COLUMN", "The column to predict, by name or by position from 1.")]
Task = Annotated[
    Literal["classification", "regression", "one-class"] | None,
    Option(help="By default the target's values decide.", show_default=False),
]
Scale = Annotated[
    Literal["standard", "minmax", "none"] | None,
    Option(help="minmax maps to [-1, 1]. By default the kernel's domain decides.", show_default=False),
]
Test = Annotated[str | None, option("FILE", "Score the model on this file too.")]
ModelFile = Annotated[Path | None, option("FILE", "Save the model here.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]


def role_options(
    target: Target = None,
    ignore: Annotated[list[str] | None, option("COLUMN", "Leave this column out. Repeatable.")] = None,
    numeric: Annotated[list[str] | None, option("COLUMN", "Take it as numbers. Repeatable.")] = None,
    categorical: Annotated[list[str] | None, option("COLUMN", "Take it as categories. Repeatable.")] = None,
    text: Annotated[str | None, option("COLUMN", "The column for a kernel on strings or sets.")] = None,
) -> Roles:
    return Roles(target, ignore or (), numeric or (), categorical or (), text)


def reading_options(
    missing: Annotated[list[str] | None, option("WORD", "One more spelling of missing. Repeatable.")] = None,
    delimiter: Annotated[str | None, option("CHAR", "What parts the cells: one character, or tab.")] = None,
    decimal: Annotated[Literal[".", ","] | None, Option(help="The decimal mark.", show_default=False)] = None,
    encoding: Annotated[str | None, option("NAME", "If not UTF-8, UTF-16 or Windows-1252.")] = None,
    header_line: Annotated[int | None, option("N", "The line of column names; 0 for none.", min=0)] = None,
    sheet: Annotated[str | None, option("NAME", "The sheet of a workbook. By default, the largest.")] = None,
) -> Reading:
    delimiter = "\t" if delimiter in ("tab", r"\t") else delimiter
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise InputError(f"--delimiter takes one character or the word tab, not {delimiter!r}.")
    return Reading(delimiter, decimal, encoding, header_line, sheet, missing or ())


def svm_options(
    C: Annotated[float | None, option("X", "The cost of a margin violation. [1]", "-C", "--cost")] = None,
    nu: Annotated[float | None, option("X", "Use the nu form: the largest share of violations.")] = None,
    epsilon: Annotated[float | None, option("X", "Regression errors below this cost nothing.")] = None,
    gamma: Annotated[str | None, option("X", "The kernel's gamma: a number, scale or auto.")] = None,
    degree: Annotated[int | None, option("N", "The kernel's degree.")] = None,
    coef0: Annotated[float | None, option("X", "The kernel's offset.")] = None,
    class_weight: Annotated[list[str] | None, option("LABEL=W", "Repeatable; or the word balanced.")] = None,
    probability: Annotated[bool, Option("--probability", help="Also learn class probabilities.")] = False,
    tol: Annotated[float | None, option("X", "The optimality gap at which to stop. [0.001]")] = None,
    cache_size: Annotated[float | None, option("MB", "Memory for kernel values. [200]")] = None,
    n_jobs: Annotated[int | None, option("N", "Threads. By default, one for each core.", "--jobs")] = None,
) -> dict[str, Any]:
    """The estimator's parameters that were given."""
    given = {name: value for name, value in locals().items() if value is not None and value is not False}
    return given | ({} if gamma is None else {"gamma": parsed(gamma)})


def parsed(text: str) -> Any:
    """A number or a truth value if the text is one, and else the text."""
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            pass
    return {"true": True, "false": False, "none": None}.get(text.lower(), text)
