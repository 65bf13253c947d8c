"""What the user, or a model, says about a file. Whatever is left out is found from the file itself."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class OnlyColumn:
    """The one column that a model takes. A file for such a model may be a plain list, one value a line."""

    name: str
    textual: bool
    labels: Sequence[str]


@dataclass(frozen=True)
class Reading:
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header_line: int | None = None  # 0 for none
    sheet: str | None = None
    missing: Sequence[str] = ()
    not_missing: Sequence[str] = ()
    dates: str | None = None  # "dmy" or "mdy"
    # What the target's name, or a model, lets us expect.
    expected: Sequence[str] = ()  # column names that give the header away
    dialect: str = ""
    only: OnlyColumn | None = None
    testing: bool = False  # whether an .npz file's test arrays are wanted


@dataclass(frozen=True)
class Roles:
    """Columns by name or position."""

    target: str | None = None
    ignore: Sequence[str] = ()
    numeric: Sequence[str] = ()
    categorical: Sequence[str] = ()
    text: str | None = None
    group: str | None = None
    time: str | None = None
    weight: str | None = None
