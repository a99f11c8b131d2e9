"""fastText files: one text per line, with each label as a token that starts with `__label__`."""

import io
import re
from pathlib import Path

from edgeclf.data.rows import Table
from edgeclf.data.tags import as_label
from edgeclf.support.limits import check_table_size

LABEL_PREFIX = "__label__"
_LABEL = re.compile(rf"(?<!\S){LABEL_PREFIX}(\S+)")
# A CSV file may use such labels too, but there they are next to a delimiter.
_FIRST_LINE = re.compile(
    rf"\s*(?:{LABEL_PREFIX}[^\s,;|]+\s|[^\r\n]*[^\s,;|] +{LABEL_PREFIX}[^\s,;|]+ *[\r\n])"
)


def is_fasttext(content: str) -> bool:
    return _FIRST_LINE.match(content[:100_000].lstrip() + "\n") is not None


def read_fasttext(path: Path, content: str) -> Table:
    table = Table(path, ["text", "label"], [])
    for number, line in enumerate(io.StringIO(content, newline=None), 1):
        labels = list(dict.fromkeys(_LABEL.findall(line)))
        if line.strip():
            label = as_label(labels) if len(labels) > 1 else "".join(labels)
            table.rows.append((number, [_LABEL.sub("", line).strip(), label]))
            check_table_size(path, len(table.rows), len(table.header))
        else:
            table.skipped["blank rows"] += 1
    return table
