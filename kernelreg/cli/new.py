"""kernelreg new."""

import shlex
from pathlib import Path

import click

from kernelreg.cli.terminal import note, say


@click.command()
@click.argument("name", type=Path)
def new(name: Path) -> None:
    """Start a plugin: a package with a kernel and a test.

    NAME is the new folder, which also names the kernel.

    \b
    Example:
      kernelreg new my_kernel
    """
    from kernelreg.scaffold import create

    kernel = create(name)
    folder = shlex.quote(str(name) if name.is_absolute() else f"./{name}")
    say(f"Created {name}. The kernel is in {name / kernel}.py.")
    note(f"Next:\n  pip install -e {folder} pytest\n  kernelreg validate {kernel}\n  pytest {folder}")
