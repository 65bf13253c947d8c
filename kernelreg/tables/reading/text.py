"""From a path to bytes, and from bytes to text."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import chardet

from kernelreg.errors import InputError

# Bytes in the first block of a file, which holds the header, and in each later one.
FIRST_BLOCK, BLOCK = 2**16, 2**22
LONGEST_LINE = 2**26
# Other code pages cannot be told apart by the few accents in a table of numbers: the user names them.
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
COMPRESSIONS: dict[bytes, Any] = {rb"\x1f\x8b": gzip, rb"BZh[1-9]1AY&SY": bz2, rb"\xfd7zXZ\0": lzma}
# The number of its first line, and whole lines that each end in a line feed.
Block = tuple[int, str]


@contextmanager
def opened(path: str) -> Iterator[Any]:
    """The bytes of a file, or of standard input for "-", unpacked if they are compressed."""
    with ExitStack() as stack:
        stream: Any = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
        module = next(
            (each for start, each in COMPRESSIONS.items() if re.match(start, stream.peek(10))), None
        )
        try:
            yield stack.enter_context(module.open(stream)) if module else stream
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            if not module or getattr(error, "errno", None):
                raise
            raise InputError(f"{path} is a damaged {module.__name__} file: {error}.") from None


def text_blocks(stream: Any, source: str, encoding: str | None) -> Iterator[Block]:
    """The first block that is not plain ASCII settles the encoding."""
    decoder, line_ends = None, io.IncrementalNewlineDecoder(None, translate=True)
    done, rest, read = 0, "", stream.read if stream.seekable() else stream.read1  # a pipe is not waited for
    while True:
        block = read(BLOCK if done else FIRST_BLOCK)
        if not decoder and (encoding or not block.isascii() or b"\0" in block):
            block += stream.readline(BLOCK)  # so that the sample does not end on half a character
            decoder = _decoder(encoding := encoding or _encoding_of(block), source)
        try:
            text = decoder.decode(block, final=not block) if decoder else block.decode("ascii")
        except UnicodeError as error:
            line = done + block[: getattr(error, "start", 0)].count(b"\n") + 1
            raise InputError(f"{source}, line {line}: not {encoding} text. Name its --encoding.") from None
        text = line_ends.decode(text.replace("\0", ""), final=not block)
        if end := text.rfind("\n") + 1:
            yield done + 1, rest + text[:end]
            done, rest = done + text.count("\n"), ""
        rest += text[end:]
        if len(rest) > LONGEST_LINE:
            raise InputError(f"{source}, line {done + 1}: longer than {LONGEST_LINE:,} characters.")
        if not block:
            yield from [(done + 1, rest + "\n")] if rest else []
            return


def numbered_lines(blocks: Iterable[Block]) -> Iterator[tuple[int, str]]:
    for first, text in blocks:
        yield from enumerate(io.StringIO(text, newline="\n"), first)


def _encoding_of(block: bytes) -> str | None:
    # Only the lines that can tell are shown, since detection is slow.
    sample = (
        block if b"\0" in block else b"".join(line for line in block.splitlines(True) if not line.isascii())
    )
    return chardet.detect(sample or block, include_encodings=ENCODINGS)["encoding"]


def _decoder(encoding: str | None, source: str) -> codecs.IncrementalDecoder:
    if not encoding:
        raise InputError(f"{source} is not text, a workbook, Parquet or an .npz file.")
    try:
        "".encode(encoding)  # refuses codecs that are not for text
        return codecs.getincrementaldecoder(encoding)()
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}.") from None
