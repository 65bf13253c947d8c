"""Splitting delimited text into cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from kernelreg.errors import InputError
from kernelreg.tables.reading.cells import number
from kernelreg.tables.reading.text import LONGEST_LINE, Block, numbered_lines

# A row's line number and its cells.
Record = tuple[int, list[str]]
# The delimiter is looked for in this many characters of each line.
HEAD_WIDTH = 2000
# A delimiter that no line holds.
WHOLE_LINES = "\n"
_IN_QUOTES = r'"(?:[^"]|"")*+"'
_OPEN_QUOTE = re.compile(r'(?:^|\t)"(?:[^"\t]|"")*+$')
# Signs that a cell is several cells, or half of one.
_MARKS = re.compile(r'[,;|](?! )|[\t"]')
_QUOTED = re.compile(r'\s*"((?:[^"]|"")*+)"\s*')


def split_at_once(text: str, delimiter: str, width: int) -> Any:
    """A polars frame of text, or None unless each line is one plain, full row."""
    import polars as pl

    if width < 2 or delimiter not in ",;|\t:":
        return None
    if '"' in text:
        cell = f'(?:"(?:[^"\\n{chr(9) * (delimiter == chr(9))}]|"")*"|[^"\\n{delimiter}]*)'
        if not pl.Series([text]).str.contains(f"^(?:{cell}[\\n{delimiter}])*$").item():
            return None
    # polars fills up a short row, which one more cell on each line gives away.
    marked, schema = (
        text.replace("\n", delimiter + "1\n"),
        dict.fromkeys(map(str, range(width + 1)), pl.String),
    )
    try:
        cells = pl.read_csv(marked.encode(), has_header=False, separator=delimiter, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    return None if cells[str(width)].null_count() else cells.drop(str(width)).fill_null("")


def split_by_rows(
    block: Block, more: Iterator[Block], source: str, delimiter: str, width: int
) -> list[Record]:
    """The rows of a block, and of any `more` that its last cell runs on into. `width` is the most so far."""
    first, text = block
    while True:
        try:
            records, fault = _records((first, text), delimiter, width), None
            if delimiter != "\t" or not _OPEN_QUOTE.search("\t".join(records[-1][1])):
                return records
        except csv.Error as error:
            line, cause = error.args
            fault = InputError(f"{source}, line {line}: a quote is not closed where its cell ends ({cause}).")
            if "end of data" not in cause or len(text) > LONGEST_LINE:
                raise fault from None
        if not (following := next(more, None)):
            if fault:
                raise fault
            return records
        text += following[1]


def _records(block: Block, delimiter: str, width: int) -> list[Record]:
    first, text = block
    if delimiter in ("\t", WHOLE_LINES):  # these need no quoting, so a cell may start with a lone quote
        lines = _rejoined(block, width - 1) if delimiter == "\t" else numbered_lines([block])
        rows = ((at, line[:-1].split(delimiter) if line != "\n" else [], '"' in line) for at, line in lines)
        return [(at, list(map(_unquoted, cells)) if quoted else cells) for at, cells, quoted in rows]
    text, mark = text.replace("\t", " ") if delimiter == " " else text, re.escape(delimiter)
    if '" ' in text:  # spaces after a quoted cell
        text = re.sub(f"(?m)((?:^|{mark}) *{_IN_QUOTES}) *(?={mark}|$)", r"\1", text)
    csv.field_size_limit(LONGEST_LINE)
    lines_only = (line for _, line in numbered_lines([(first, text)]))
    reader = csv.reader(lines_only, delimiter=delimiter, skipinitialspace=True, strict=True)
    records, start = [], first
    try:
        for cells in reader:
            records.append((start, cells))
            start = first + reader.line_num
    except csv.Error as error:
        raise csv.Error(start, str(error)) from None
    return records


def _rejoined(block: Block, widest: int) -> Iterator[tuple[int, str]]:
    """Tab-separated rows. An open quote runs on into the next line if the two are no wider than a row."""
    start, pieces, tabs, quoted = block[0], list[str](), 0, False
    for at, line in numbered_lines([block]):
        more = line.count("\t")
        if pieces and not (quoted and tabs + more <= widest):
            yield start, "".join(pieces)
            start, pieces, tabs, quoted = at, [], 0, False
        pieces.append(line)
        tabs, widest = tabs + more, max(widest, more)
        if '"' in line:
            quoted = bool(_OPEN_QUOTE.search(('"' if quoted else "") + line))
    if pieces:
        yield start, "".join(pieces)


def _unquoted(cell: str) -> str:
    return found[1].replace('""', '"') if (found := _QUOTED.fullmatch(cell)) else cell


def sniff(head: list[str], source: str) -> str:
    lines = [line[:HEAD_WIDTH].strip(" \n") for line in head if line.strip()]
    sample, counts = "\n".join(lines), {len(line.split()) for line in lines}
    tokens = sample.split()[-100:]
    values = sum(number(token) is not None or bool(_QUOTED.fullmatch(token)) for token in tokens)
    # Prose has few numbers, and lines of many lengths.
    spaces = (
        " " if 2 * values > len(tokens) or (len(lines) > 4 and len(counts) == 1 and min(counts) > 2) else ""
    )
    usual = "\t" if ".tsv" in source.lower() else ","
    scores = {mark: _table_likeness(sample, mark) for mark in usual + ",;\t|" + spaces if mark in sample}
    return max(scores, key=scores.__getitem__) if any(scores.values()) else usual


def _table_likeness(sample: str, delimiter: str) -> float:
    """High if the rows split alike, into many cells of which few look like several, or like half of one."""
    mark = re.escape(delimiter)
    cell = re.compile(rf"(?:^|{mark}) *({_IN_QUOTES}(?= *(?:{mark}|$))|[^{delimiter}]*)")
    aligned = re.sub(r" {2,}\t?|\t(?=\")", " ", sample) if delimiter == " " else sample
    rows = [cell.findall(line) for line in aligned.split("\n")]
    width, alike = max(Counter(map(len, rows)).items(), key=lambda item: (item[1] * (item[0] > 1), item[0]))
    cells = [text.strip() for row in rows if len(row) == width for text in row]
    whole = sum(
        not _MARKS.search(text) or bool(_QUOTED.fullmatch(text)) or number(text) is not None for text in cells
    )
    if width < 2 or 3 * alike <= len(rows):
        return 0.0
    # A tab that splits every row alike is no accident, as a space may be.
    rarity = {"\t": 2.0, " ": 0.3}.get(delimiter, 1.0)
    if (
        delimiter == "\t"
        and "  " in cells[0]
        and all(number(token) is not None for token in cells[0].split())
    ):
        rarity = 0.1  # numbers lined up with spaces, and then a name
    return rarity * (alike / len(rows)) ** 2 * (0.05 + whole / len(cells)) * (1 - 0.5 / width)
