"""kernelreg validate."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kernelreg.cli.kernels import AsJson
from kernelreg.cli.terminal import say, say_json
from kernelreg.core.errors import InputError

if TYPE_CHECKING:
    from kernelreg.core.kernel import Kernel
    from kernelreg.validation.report import Report


def validate(
    specs: Annotated[
        list[str] | None, typer.Argument(metavar="[KERNEL]...", help="Names, specs or FILE.py:NAME.")
    ] = None,
    every: Annotated[bool, typer.Option("--all", help="Check every kernel that `list` shows.")] = False,
    data: Annotated[
        Path | None, typer.Option(help="Check on this file too, read as `train` reads it.")
    ] = None,
    target: Annotated[str | None, typer.Option(help="The column of --data to leave out.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="The seed of the random probes.")] = 0,
    as_json: AsJson = False,
    plot: Annotated[
        Path | None, typer.Option(help="Draw the Gram matrix, its spectrum, and kernel against map.")
    ] = None,
) -> None:
    """Search for faults in kernels. The exit status is 1 if one is refused.

    \b
    Examples:
      kernelreg validate rbf "polynomial(coef0=-1)"
      kernelreg validate my_kernel.py:overlap --data train.csv --plot gram.png
      kernelreg validate --all --json
    """
    from kernelreg.registry import catalogue
    from kernelreg.registry.plugins import contained, installed
    from kernelreg.registry.source import resolve
    from kernelreg.validation.report import Report, Verdict

    if bool(specs) == every:
        raise InputError("Name the kernels to check, or give --all, but not both.")
    if plot:
        from kernelreg import plots

        if len(specs or ()) != 1:
            raise InputError("--plot draws one kernel at a time.")
        plots.require(plot)
    if data and every:
        data.stat()  # a missing file is not the fault of each kernel
    kernels = [resolve(spec) for spec in specs or ()] or [
        k.renamed(name) for name, (k, _) in catalogue().items()
    ]
    reports: list[Report] = []

    def add(report: Report) -> None:
        reports.append(report)
        if not as_json:
            say(f"{report.verdict}: {report}", None if report.ok else "red")

    for kernel in kernels:
        try:
            add(contained(lambda: _check(kernel, data, target, seed, plot)))  # noqa: B023 (called at once)
        except InputError as error:
            if not every:
                raise
            add(Report(repr(kernel), Verdict.UNCHECKED, f"{kernel!r} could not be checked: {error}"))
    for plugin in installed() if every else ():
        if plugin.error:
            message = f"The plugin {plugin.name} of {plugin.distribution} is broken: {plugin.error}"
            add(Report(plugin.name, Verdict.UNCHECKED, message))
    if as_json:
        say_json([report.to_dict() for report in reports])
    if not all(reports):
        raise typer.Exit(1)


def _check(kernel: "Kernel", data: Path | None, target: str | None, seed: int, plot: Path | None) -> "Report":
    from kernelreg.validation import thorough

    X = None
    if data:
        from kernelreg.files.dataset import read_samples

        kernel, X = read_samples(data, kernel, target=target)
    report = thorough.judge(kernel, X, seed)
    if plot:
        from kernelreg import plots
        from kernelreg.validation.picture import matrices

        K, mapped = matrices(kernel, X, report, seed)
        plots.write(plots.gram(K, f"{report.kernel}: {report.verdict}", mapped), plot)
    return report
