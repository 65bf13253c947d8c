"""kernelreg list and kernelreg show."""

from typing import TYPE_CHECKING, Any

import click

from kernelreg.cli import options
from kernelreg.cli.terminal import columns, one_line, say, say_json

if TYPE_CHECKING:
    from kernelreg.kernels.kernel import Kernel


@click.command("list")
@options.as_json
def list_command(as_json: bool) -> None:
    """List the kernels, built in and from plugins, and any plugin that is broken."""
    from kernelreg.registry import catalogue
    from kernelreg.registry.plugins import installed

    kernels: list[dict[str, Any]] = [
        {
            "name": name,
            "aliases": list(kernel.aliases),
            "domain": str(kernel.domain),
            "feature_map": kernel.has_features,
            "distribution": plugin.distribution,
            "summary": kernel.description.partition("\n")[0],
        }
        for name, (kernel, plugin) in catalogue().items()
    ]
    broken = [
        {"plugin": p.name, "distribution": p.distribution, "error": p.error} for p in installed() if p.error
    ]
    if as_json:
        say_json({"kernels": kernels, "broken": broken})
        return
    rows = [(k["name"], k["domain"], k["distribution"], k["summary"]) for k in kernels]
    say(columns([("KERNEL", "DOMAIN", "FROM", "SUMMARY"), *rows]))
    for plugin in broken:
        say(one_line("The plugin {plugin} of {distribution} is broken: {error}".format(**plugin)), "red")


@click.command()
@click.argument("spec", metavar="KERNEL")
def show(spec: str) -> None:
    """Show a kernel's formula, domain and parameters, and how it runs.

    KERNEL is a name, a spec or FILE.py:NAME.

    \b
    Examples:
      kernelreg show matern
      kernelreg show "rbf(gamma=0.5) + 0.3*linear"
    """
    from kernelreg.registry.source import resolve

    kernel = resolve(spec)
    say(f"{kernel!r}\n\n{kernel.description or 'No description.'}\n")
    feature_map = "approximate" if kernel.approximate_map else "exact"
    facts = [
        ("Domain:", kernel.domain.details),
        ("Feature map:", feature_map if kernel.has_features else "none"),
        *_as_it_runs(kernel),
    ]
    say(columns(facts + ([("Also called:", ", ".join(kernel.aliases))] if kernel.aliases else [])))
    if kernel.declarations:
        say(
            "\n" + columns([("PARAMETER", "VALUE", "RANGE"), *(_parameter(kernel, n) for n in kernel.params)])
        )


def _parameter(kernel: "Kernel", name: str) -> tuple[str, str, str]:
    from kernelreg.kernels.literals import literal

    value, declared = kernel.params[name], kernel.declarations[name]
    if declared.from_data and name not in kernel.given:
        return name, "fitted to the data", declared.allowed
    return (
        name,
        f"array of shape {value.shape}" if hasattr(value, "shape") else literal(value),
        declared.allowed,
    )


def _as_it_runs(kernel: "Kernel") -> list[tuple[str, str]]:
    from kernelreg.errors import InputError
    from kernelreg.registry.plugins import contained
    from kernelreg.validation.thorough import plan_for_large_fits, proof_of

    try:
        plan, proof = contained(lambda: (plan_for_large_fits(kernel), proof_of(kernel, None)))
    except InputError as error:
        return [("Runs as:", f"unknown (it could not be tried: {error})")]
    validity = "proved" if proof else "not proved, so it is tested at each fit"
    return [("Runs as:", plan.runs_as), ("Validity:", f"{validity}: see `kernelreg validate`")]
