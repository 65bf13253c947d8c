"""The table of commands."""

import os
import sys
from typing import Any

import typer
from typer.core import TyperGroup

from kernelreg.cli import checking, kernels, new, predict, train, tune

# What a shell reports for a program that a closed pipe ended.
CLOSED_PIPE = 141


class _Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:  # typer would exit with 1, which here means a refused kernel
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            raise typer.Exit(CLOSED_PIPE) from None


app = typer.Typer(cls=_Commands, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


@app.callback(context_settings={"help_option_names": ["-h", "--help"]})
def kernelreg() -> None:
    """Support vector machines in which any kernel is a plugin: checked, then solved fast.

    \b
    Examples:
      kernelreg list
      kernelreg validate my_kernel.py:overlap
      kernelreg train penguins.csv --target species --model penguins.model
      kernelreg predict penguins.model new_penguins.csv

    Exit status: 0 success, 1 a kernel was refused, 2 bad usage or input.
    """


app.command("list")(kernels.list_command)
app.command()(kernels.show)
app.command()(checking.validate)
app.command()(new.new)
app.command()(train.train)
app.command()(tune.tune)
app.command()(predict.predict)
