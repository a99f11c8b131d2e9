"""Streaming input for `predict`, with one text per line."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass

from edgeclf.support.files import unreadable
from edgeclf.support.limits import MAX_LINE

STANDARD_INPUT = "-"
_UNDECODED = re.compile("[\udc80-\udcff]")
_UTF16_MARKS = ("\udcff\udcfe", "\udcfe\udcff")


@dataclass(frozen=True)
class BadLine:
    """A line that cannot be classified, with the error to show for it."""

    message: str


def read_lines(source: str, encoding: str | None) -> Iterator[str | BadLine]:
    """Yield each line of a file or of standard input as it arrives, without its line ending."""
    # On standard input, only \n ends a line: a program that sends a text containing \r expects one answer.
    file, newline = (sys.stdin.fileno(), "\n") if source == STANDARD_INPUT else (source, None)
    try:
        with open(file, encoding=encoding or "utf-8-sig", errors="surrogateescape", newline=newline) as lines:  # noqa: PTH123
            for number, line in enumerate(iter(lambda: lines.readline(MAX_LINE + 1), ""), 1):
                if number == 1 and line.startswith(_UTF16_MARKS):
                    raise UnicodeError  # the later lines of a UTF-16 file would decode as UTF-8
                if len(line) > MAX_LINE and not line.endswith("\n"):
                    while line and not line.endswith("\n"):
                        line = lines.readline(2**20)
                    yield BadLine(f"Line {number} is over the limit of {MAX_LINE:,} characters. Split it.")
                elif not line.isascii() and _UNDECODED.search(line):
                    yield BadLine(str(unreadable(f"Line {number}", encoding, UnicodeError())))
                else:
                    yield line.removesuffix("\n").removesuffix("\r")
    except (OSError, LookupError, UnicodeError) as error:
        raise unreadable(source, encoding, error) from None
