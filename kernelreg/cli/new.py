"""kernelreg new."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from kernelreg.cli.terminal import note, say


def new(name: Annotated[Path, typer.Argument(help="The new folder, which also names the kernel.")]) -> None:
    """Start a plugin: a package with a kernel and a test.

    \b
    Example:
      kernelreg new my_kernel
    """
    from kernelreg.scaffold import create

    kernel = create(name)
    folder = shlex.quote(str(name) if name.is_absolute() else f"./{name}")
    say(f"Created {name}. The kernel is in {name / kernel}.py.")
    note(f"Next:\n  pip install -e {folder}\n  kernelreg validate {kernel}\n  pytest {folder}")
