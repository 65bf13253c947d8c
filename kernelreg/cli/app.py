"""The table of commands."""

import os
import sys
from typing import Any

import click

from kernelreg.cli import checking, export, kernels, new, predict, train, tune

# What a shell reports for a program that Ctrl-C ended, and for one that a closed pipe did.
INTERRUPTED, CLOSED_PIPE = 130, 141


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        # For both of these click would exit with 1, which here means a refused kernel.
        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(CLOSED_PIPE)


@click.group(
    cls=_Commands,
    commands=[
        kernels.list_command,
        kernels.show,
        checking.validate,
        new.new,
        train.train,
        tune.tune,
        predict.predict,
        export.export,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="kernelreg")
def app() -> None:
    """Support vector machines in which any kernel is a plugin: checked, then solved fast.

    \b
    Examples:
      kernelreg list
      kernelreg validate my_kernel.py:overlap
      kernelreg train penguins.csv --target species --model penguins.model
      kernelreg predict penguins.model new_penguins.csv

    Exit status: 0 success, 1 a kernel was refused, 2 bad usage or input.
    """
