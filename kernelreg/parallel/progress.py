"""How long jobs tell a watcher how far they are."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Watcher = Callable[[str, float, float], None]
_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(watcher: Watcher | None) -> Iterator[None]:
    """Send (label, done, total) to `watcher`, from any thread. None silences the jobs inside."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def only(wanted: str) -> AbstractContextManager[None]:
    """Let just the reports with this label through."""
    watcher = _watcher.get()
    return watching(
        watcher and (lambda label, done, total: watcher(label, done, total) if label == wanted else None)
    )


def current_watcher() -> Watcher | None:
    return _watcher.get()


def report(label: str, done: float, total: float) -> None:
    if watcher := _watcher.get():
        watcher(label, done, total)
