"""Printing. Whatever is printed stays text: no markup is read, and control codes are spelled out."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import click

# Control characters but for the line feed, and the marks that reorder a line.
_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def plain(text: object) -> str:
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text))


def one_line(text: object) -> str:
    return plain(text).replace("\n", "\\n")


def say(text: object = "", colour: str | None = None) -> None:
    """A result, on stdout. Only a terminal gets the colour."""
    click.secho(plain(text), fg=colour)


def note(text: object = "", colour: str | None = None) -> None:
    """Anything but a result, on stderr."""
    click.secho(plain(text), fg=colour, file=sys.stderr)


def say_json(value: Any) -> None:
    """numpy's arrays and scalars are written as lists and numbers."""
    click.echo(json.dumps(value, indent=2, default=lambda item: item.tolist()))


def columns(rows: Iterable[Sequence[object]], align: str = "") -> str:
    """Rows as lined-up text, never cut or wrapped. `align` has a "<" (the default) or ">" for each column."""
    from rich.cells import cell_len

    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def padded(cell: str, width: int, side: str) -> str:
        gap = " " * (width - cell_len(cell))
        return gap + cell if side == ">" else cell + gap

    return "\n".join("  ".join(map(padded, row, widths, align.ljust(len(widths)))).rstrip() for row in cells)
