"""Every error that the package raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any


class KernelregError(Exception):
    """The base of the package's errors."""


class InputError(KernelregError, ValueError):
    """Data, a parameter, a spec or a file that cannot be used."""


class InvalidKernelError(KernelregError, ValueError):
    """The validator refused a kernel. `report` holds the verdict and its witness."""

    def __init__(self, report: Any) -> None:
        super().__init__(report)
        self.report = report


class PrecisionError(KernelregError, ValueError):
    """The problem cannot be solved to `tol` in float64."""


class NotSeparableError(KernelregError, ValueError):
    """A hard margin does not exist, or is too thin for float64."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or nothing."""
    nearest = get_close_matches(word.lower(), list(known), n=1)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""
