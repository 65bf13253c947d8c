"""Progress on stderr: bars on a terminal only, and one line anywhere when code must be compiled first."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock
from time import monotonic
from typing import Any

from kernelreg.cli.terminal import note
from kernelreg.parallel.progress import watching

# A job that ends sooner shows no bar.
PATIENCE = 0.5
_COMPILING = "Compiling inner loops for this machine. That takes some seconds, and is kept for next time."


@contextmanager
def showing_progress(bars: bool = True) -> Iterator[None]:
    started, lock = monotonic(), Lock()
    tasks: dict[str, Any] = {}
    display: Any = None

    def watch(label: str, done: float, total: float) -> None:
        nonlocal display
        with lock:
            if label == "compiling":
                if label not in tasks:
                    tasks[label] = None
                    note(_COMPILING)
            elif bars and sys.stderr.isatty() and monotonic() - started > PATIENCE:
                display = display or stack.enter_context(_bars())
                if label not in tasks:
                    tasks[label] = display.add_task(label, total=None)
                display.update(tasks[label], completed=done, total=total or None)

    with ExitStack() as stack, watching(watch):
        yield


def _bars() -> Any:
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    columns = (*Progress.get_default_columns()[:3], TimeElapsedColumn())
    return Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
