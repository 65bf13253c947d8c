"""Files with one value a line, in which a comma parts nothing: messages, sequences or numbers to predict."""

import csv
import re
import warnings
from dataclasses import replace

from kernelreg.files.reading.cells import key, name_key, number
from kernelreg.files.reading.grids import HEAD_WIDTH, WHOLE_LINES
from kernelreg.files.reading.table import OnlyColumn, Reading

_DELIMITERS = re.compile("[,;|\t]")
_STRAY_QUOTE = re.compile(r'"[^"]*"[^"\n]')


def as_list(head: list[str], source: str, reading: Reading) -> Reading:
    """The reading of a plain list, if these first lines are one and the model takes one column."""
    filled = {at: line[:HEAD_WIDTH] for at, line in enumerate(head, 1) if line.strip()}
    if not (only := reading.only) or not filled:
        return reading
    rows = [[cell.strip(' "\n') for cell in _DELIMITERS.split(line)] for line in filled.values()]
    named = (at for at, row in zip(filled, rows, strict=True) if name_key(only.name) in map(name_key, row))
    header = next(named, 0)
    headed = header == min(filled) and len(rows[0]) == 1
    if not headed and (not only.textual or _is_table(rows, only, bool(header))):
        return reading
    if not headed and reading.header_line is None:
        warnings.warn(
            f"{source} has no header that the model knows, so every line is a sample.", stacklevel=2
        )
    # A program that writes CSV quotes each value that holds a comma, a quote or a line break.
    lines = list(filled.values())
    quoted = all(len(row) < 2 for row in csv.reader(lines)) and not any(map(_STRAY_QUOTE.match, lines))
    line = header * headed if reading.header_line is None else reading.header_line
    return replace(reading, delimiter="\x1f" if quoted else WHOLE_LINES, header_line=line)


def _is_table(rows: list[list[str]], only: OnlyColumn, has_name: bool) -> bool:
    """Whether most lines have several cells: below the column's name, or with a label or a number."""
    labels = set(map(key, only.labels))
    split = [row for row in rows if len(row) > 1]
    if not has_name:
        split = [row for row in split if any(c and (key(c) in labels or number(c) is not None) for c in row)]
    return 2 * len(split) > len(rows)
