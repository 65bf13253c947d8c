"""Every error that the package raises on purpose."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType
from typing import Any

from numpy.typing import NDArray


class KernelregError(Exception):
    """The base of the package's errors. `row` (from 0) and `column` say where the fault lies, if anywhere."""

    row: int | None = None
    column: int | str | None = None

    def renumbered(self, rows: Sequence[int] | NDArray[Any]) -> "KernelregError":
        """The same error, about samples that were these rows of some larger data."""
        return self


class InputError(KernelregError, ValueError):
    """Data, a parameter, a spec or a file that cannot be used."""


class RowError(InputError):
    """A fault in one sample. It reads: Row 3 `fault` in column 0: `reason`."""

    row: int

    def __init__(
        self, row: int, fault: str, column: int | str | None = None, reason: str = "", place: str = ""
    ) -> None:
        """`place` stands for "Row 3" where the row has a better name, such as a file's line."""
        self.row, self.fault, self.column, self.reason, self.place = int(row), fault, column, reason, place
        super().__init__(self.row, fault, column, reason, place)

    def __str__(self) -> str:
        column = "" if self.column is None else f" in column {self.column!r}"
        return f"{self.place or f'Row {self.row}'} {self.fault}{column}{self.reason and ': '}{self.reason}."

    def renumbered(self, rows: Sequence[int] | NDArray[Any]) -> "RowError":
        return RowError(rows[self.row], self.fault, self.column, self.reason)


class InvalidKernelError(KernelregError, ValueError):
    """The validator refused a kernel. `report` holds the verdict and its witness."""

    def __init__(self, report: Any) -> None:
        super().__init__(report)
        self.report, self.row = report, report.rows[0] if report.rows else None

    def renumbered(self, rows: Sequence[int] | NDArray[Any]) -> "InvalidKernelError":
        return InvalidKernelError(self.report.renumbered(rows))


class PrecisionError(KernelregError, ValueError):
    """The problem cannot be solved to `tol` in float64."""


class NotSeparableError(KernelregError, ValueError):
    """A hard margin does not exist, or is too thin for float64."""


@contextmanager
def among(rows: Sequence[int] | NDArray[Any]) -> Iterator[None]:
    """For work on these rows of the user's data: an error gets the row's number there."""
    try:
        yield
    except KernelregError as error:
        if error.row is None:
            raise
        raise error.renumbered(rows).with_traceback(error.__traceback__) from None


def optional(module: str, user: str, extra: str = "") -> ModuleType:
    """A library that not every installation has."""
    try:
        return import_module(module)
    except ImportError:
        library = module.partition(".")[0]
        remedy = f'pip install ".[{extra}]"' if extra else f"pip install {library}"
        raise InputError(f"{user} needs {library}, which is not installed: {remedy}") from None


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or nothing."""
    nearest = get_close_matches(word.lower(), list(known), n=1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""
