"""From a path to bytes, and from bytes to lines."""

import codecs
import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import chardet

from kernelreg.errors import InputError

BLOCK = 2**18
LONGEST_LINE = 2**26
# Other code pages cannot be told apart by the few accents in a table of numbers: the user names them.
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


@contextmanager
def opened(path: str) -> Iterator[Any]:
    """The bytes of a file, or of standard input for "-", unpacked if they are gzipped."""
    with ExitStack() as stack:
        stream: Any = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
        try:
            yield stack.enter_context(gzip.open(stream)) if stream.peek(2)[:2] == b"\x1f\x8b" else stream
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"{path} is a damaged gzip file: {error}.") from None


def text_lines(stream: Any, source: str, encoding: str | None) -> Iterator[str]:
    """Each line, ending in a line feed. The first block that is not plain ASCII settles the encoding."""
    decoder, line_ends = None, io.IncrementalNewlineDecoder(None, translate=True)
    done, rest = 0, ""
    while True:
        block = stream.read1(BLOCK)
        if not decoder and (encoding or not block.isascii() or b"\0" in block):
            block += stream.readline(BLOCK)  # so that the sample does not end on half a character
            encoding = (
                encoding
                or chardet.detect(block, max_bytes=len(block), include_encodings=ENCODINGS)["encoding"]
            )
            decoder = _decoder(encoding, source)
        try:
            text = decoder.decode(block, final=not block) if decoder else block.decode("ascii")
        except UnicodeError as error:
            line = done + block[: getattr(error, "start", 0)].count(b"\n") + 1
            raise InputError(f"{source}, line {line}: not {encoding} text. Name its --encoding.") from None
        *lines, tail = line_ends.decode(text.replace("\0", ""), final=not block).split("\n")
        if lines:
            lines[0], rest = rest + lines[0], ""
        rest += tail
        done += len(lines)
        yield from (line + "\n" for line in lines)
        if len(rest) > LONGEST_LINE:
            raise InputError(f"{source}, line {done + 1}: longer than {LONGEST_LINE:,} characters.")
        if not block:
            yield from [rest + "\n"] if rest else []
            return


def _decoder(encoding: str | None, source: str) -> codecs.IncrementalDecoder:
    if not encoding:
        raise InputError(f"{source} is not text, a workbook or an .npz file.")
    try:
        "".encode(encoding)  # refuses codecs that are not for text
        return codecs.getincrementaldecoder(encoding)()
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}.") from None
