"""kernelreg validate."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kernelreg.cli import options
from kernelreg.cli.outputs import check_outputs
from kernelreg.cli.terminal import say, say_json
from kernelreg.errors import InputError

if TYPE_CHECKING:
    from kernelreg.kernels.kernel import Kernel
    from kernelreg.validation.report import Report


@click.command()
@click.argument("specs", nargs=-1, metavar="[KERNEL]...")
@click.option("--all", "every", is_flag=True, help="Check every kernel that `list` shows.")
@click.option("--data", type=Path, metavar="FILE", help="Check on this file too, read as `train` reads it.")
@click.option("--target", metavar="COLUMN", help="The column of --data to leave out.")
@click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="The seed of the random probes.")
@options.as_json
@click.option(
    "--plot", type=Path, metavar="FILE", help="Draw the Gram matrix, its spectrum, and kernel against map."
)
def validate(
    specs: Sequence[str],
    every: bool,
    data: Path | None,
    target: str | None,
    seed: int,
    as_json: bool,
    plot: Path | None,
) -> None:
    """Search for faults in kernels. The exit status is 1 if one is refused.

    KERNEL is a name, a spec or FILE.py:NAME.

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
    if plot and len(specs) != 1:
        raise InputError("--plot draws one kernel at a time.")
    check_outputs(None, plot, inputs=(data,))
    if data and every:
        data.stat()  # a missing file is not the fault of each kernel
    kernels = [resolve(spec) for spec in specs] or [k.renamed(name) for name, (k, _) in catalogue().items()]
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
        click.get_current_context().exit(1)


def _check(kernel: "Kernel", data: Path | None, target: str | None, seed: int, plot: Path | None) -> "Report":
    from kernelreg.validation import thorough

    X = None
    if data:
        from kernelreg.jobs.dataset import read_samples

        kernel, X = read_samples(data, kernel, target=target)
    report = thorough.judge(kernel, X, seed)
    if plot:
        from kernelreg import plots
        from kernelreg.validation.picture import matrices

        K, mapped = matrices(kernel, X, report, seed)
        plots.write(plots.gram(K, f"{report.kernel}: {report.verdict}", mapped), plot)
    return report
