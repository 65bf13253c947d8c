"""Predictions as text."""

import csv
import io
import json
from collections.abc import Mapping

from kernelreg.data.samples import Array

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def as_csv(columns: Mapping[str, Array], header: bool) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    if header:
        writer.writerow(columns)
    cells = (column.tolist() for column in columns.values())
    labels = next(cells)
    safe = {label: _inert(label) for label in set(labels) if isinstance(label, str)}
    writer.writerows(zip(map(safe.get, labels, labels), *cells, strict=True))
    return text.getvalue().encode(errors="backslashreplace")


def as_json_lines(columns: Mapping[str, Array]) -> str:
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return "".join(json.dumps(dict(zip(columns, row, strict=True))) + "\n" for row in rows)


def _inert(label: str) -> str:
    """An apostrophe in front keeps a spreadsheet from running a label. A number such as -1 needs none."""
    try:
        float(label)
    except ValueError:
        return "'" + label if label.lstrip(" ").startswith(_FORMULA_STARTS) else label
    return label
