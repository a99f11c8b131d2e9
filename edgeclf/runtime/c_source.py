"""The two files of the generated C. In memory, they are one string of bytes: the header, then the source."""

import re
from dataclasses import dataclass

C_FORMAT = "c"
C_NAME = re.compile(r"[a-z][a-z0-9]*(_[a-z0-9]+)*")
DEFAULT_C_NAME = "model"


@dataclass(frozen=True)
class CSource:
    name: str  # the stem of the file names, and the prefix of every symbol
    header: bytes
    source: bytes

    @classmethod
    def split(cls, content: bytes) -> "CSource":
        """Raise ValueError if `content` is not the C that export writes."""
        if not (end := re.search(rb"#endif /\* (\w+)_H \*/\n", content)):
            raise ValueError("its header is incomplete")
        return cls(end[1].decode().lower(), content[: end.end()], content[end.end() :])

    def macro(self, suffix: str) -> int:
        """Return the value of one of the header's macros, such as LENGTH for MODEL_LENGTH."""
        if not (found := re.search(f"#define {self.name.upper()}_{suffix} (\\d+)".encode(), self.header)):
            raise ValueError(f"its header does not define {suffix}")
        return int(found[1])


def header_of(source_file: str) -> str:
    """Return the name of the header that belongs to a source file."""
    return f"{source_file.removesuffix('.c')}.h"
