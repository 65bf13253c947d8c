"""Files with one value a line, in which a comma parts nothing: messages, sequences or numbers to predict."""

import csv
import re
import warnings
from dataclasses import replace

from kernelreg.tables.reading.cells import key, name_key
from kernelreg.tables.reading.delimited import HEAD_WIDTH, WHOLE_LINES
from kernelreg.tables.reading.settings import OnlyColumn, Reading

# A delimiter that text does not hold, under which quotes still count.
_QUOTED_LINES = "\x1f"
_DELIMITERS = re.compile("[,;|\t]")
_TIGHT = re.compile(r"[,;|]\S|\t")
_STRAY_QUOTE = re.compile(r'"[^"]*"[^"\n]')


def as_list(head: list[str], source: str, reading: Reading) -> Reading:
    """The reading of a plain list, if these first lines are one and the model takes one column."""
    filled = {at: line[:HEAD_WIDTH] for at, line in enumerate(head, 1) if line.strip()}
    if not (only := reading.only) or not filled:
        return reading
    lines, name = list(filled.values()), name_key(only.name)
    # The name stands alone on the first line, or below a title and a blank line.
    openings = (at for at in filled if at - 1 not in filled)
    header = next((at for at in openings if name_key(filled[at].strip(' "\n')) == name), 0)
    if not header and (not only.textual or _is_table(lines, only)):
        return reading
    if not header and reading.header_line is None:
        warnings.warn(
            f"{source} has no header that the model knows, so every line is a sample.", stacklevel=2
        )
    # A program that writes CSV quotes each value that holds a comma, a quote or a line break.
    lines = [line for at, line in filled.items() if at >= header]
    quoted = all(len(row) < 2 for row in csv.reader(lines)) and not any(map(_STRAY_QUOTE.match, lines))
    line = header if reading.header_line is None else reading.header_line
    return replace(reading, delimiter=_QUOTED_LINES if quoted else WHOLE_LINES, header_line=line)


def _is_table(lines: list[str], only: OnlyColumn) -> bool:
    """Whether the lines are rows of cells. Prose has commas too, but with a space after them."""
    name, labels = name_key(only.name), set(map(key, only.labels))
    rows = [[cell.strip(' "\n') for cell in _DELIMITERS.split(line)] for line in lines]
    tight = [bool(_TIGHT.search(line)) for line in lines]
    labelled = [len(row) > 1 and (key(row[0]) in labels or key(row[-1]) in labels) for row in rows]
    # Cells with line breaks in them make lines that are neither.
    share = sum(map(max, tight, labelled)) / len(lines)
    return name in map(name_key, rows[0]) or share > (1 / 3 if tight[0] else 1 / 2)
