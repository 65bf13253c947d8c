"""Predictions as text."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Mapping

from kernelreg.data.samples import Array

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def as_csv(columns: Mapping[str, Array], header: bool) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    if header:
        writer.writerow(map(_inert, columns))
    writer.writerows(zip(*(spelled(column, _inert) for column in columns.values()), strict=True))
    return text.getvalue().encode(errors="backslashreplace")


def spelled(column: Array, safe: Callable[[str], str]) -> Iterable[str]:
    """Numbers with all their digits, and text made safe."""
    cells = column.tolist()
    return map({cell: safe(cell) for cell in set(cells)}.get if column.dtype == object else str, cells)  # type: ignore[arg-type]


def as_json_lines(columns: Mapping[str, Array]) -> str:
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return "".join(json.dumps(dict(zip(columns, row, strict=True))) + "\n" for row in rows)


def _inert(label: str) -> str:
    """An apostrophe in front keeps a spreadsheet from running a label. A number such as -1 needs none."""
    try:
        float(label if label.lstrip(" ").startswith(_FORMULA_STARTS) else 0)
    except ValueError:
        return "'" + label
    return label
