"""The `kernelreg` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import gc
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

import click

from kernelreg.cli.app import app
from kernelreg.cli.terminal import note
from kernelreg.errors import InvalidKernelError, KernelregError

REFUSED, BAD_INPUT = 1, 2


def run(args: Sequence[str]) -> int:
    """Run one command line and return its exit status."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *where, **more: note(f"Warning: {message}", "yellow")
            return app(args or ["--help"], prog_name="kernelreg", standalone_mode=False) or 0
    except InvalidKernelError as refusal:
        note(str(refusal))
        return REFUSED
    except click.ClickException as error:
        cause = error.format_message()
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}." if error.filename else str(error)
    except (KernelregError, MemoryError) as error:
        cause = str(error) or "Out of memory."
    note("Error: " + " ".join(cause.split("\n")), "red")
    return BAD_INPUT


def main() -> NoReturn:
    # Imports make many objects and little garbage: searching them takes a fifth of a short run.
    gc.set_threshold(1_000_000)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
