"""What all domains have in common."""

import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np

from kernelreg.data.samples import Samples, frozen, is_sparse, objects
from kernelreg.errors import InputError, RowError


class Use(NamedTuple):
    """Columns of a table, by name or position, and the domain of the kernel that reads them."""

    columns: tuple[int | str, ...]
    domain: "Domain"
    known: Samples = None  # the training samples, when new ones are checked

    @property
    def key(self) -> str:
        """Where checked rows, and so model files, hold these samples."""
        inner = "".join(f" ({use.key})" for use in self.domain.uses)
        return f"{list(self.columns)} as {self.domain.details}{inner}"


@dataclass(frozen=True, eq=False)
class Domain:
    """A plugin's own domain: `examples` are the validator's probes, `accepts` says what belongs."""

    name: str
    examples: Iterable[Any] = ()
    accepts: Callable[[Any], bool] | None = None
    # Whether a sample is a whole row of a table, and not one cell.
    takes_columns: ClassVar[bool] = False
    # For a kernel that reads only the columns that `on` chose.
    uses: tuple[Use, ...] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "examples", tuple(self.examples))

    def __str__(self) -> str:
        return self.name

    @property
    def details(self) -> str:
        """The name, with any limits."""
        limits = {name: getattr(self, name, None) for name in ("dim", "alphabet", "min_length", "max_length")}
        return ", ".join([self.name, *(f"{name} {value}" for name, value in limits.items() if value)])

    def __and__(self, other: "Domain") -> "Domain":
        """The domain on which two kernels can be combined."""
        if str(other) == "table" and other.uses:
            return other & self
        if str(other) in (str(self), "undeclared"):
            return self
        raise InputError(f"A kernel on {self} data cannot be combined with one on {other} data.")

    def like(self, known: Samples) -> "Domain":
        """For new samples that must go with these checked ones."""
        return self

    def sample(self, x: Any) -> Any:
        """One sample in canonical form, or an InputError whose text can follow "Row 3"."""
        if self.accepts and not self.accepts(x):
            raise InputError("is not accepted by the domain's own check")
        return x

    def check(self, X: Any) -> Samples:
        """All samples in canonical form, or an InputError that names the first bad row.

        The result is read-only, and checking it again returns that very array.
        """
        if isinstance(as_text(X), str | bytes | Mapping) or is_sparse(X) or not isinstance(X, Iterable):
            raise InputError(f"Expected a list of {self} samples, not one {type(X).__name__}.")
        checked = []
        for row, x in enumerate(self._items(X)):
            try:
                checked.append(self.sample(x))
            except InputError as error:
                raise RowError(row, str(error), reason=f"the kernel's domain is {self}") from None
        read_only = isinstance(X, np.ndarray) and X.dtype == object and not X.flags.writeable
        return X if read_only and all(map(operator.is_, X, checked)) else frozen(objects(checked))

    def _items(self, X: Any) -> Any:
        if getattr(X, "ndim", 1) != 2:
            return X
        table = np.asarray(X)
        return table[:, 0] if table.shape[1] == 1 and table.dtype.kind in "OUT" else table


def as_text(x: Any) -> Any:
    """Biopython's sequences and their records are text. Anything else stays as it is."""
    return str(getattr(x, "seq", x)) if type(x).__module__ in ("Bio.Seq", "Bio.SeqRecord") else x
