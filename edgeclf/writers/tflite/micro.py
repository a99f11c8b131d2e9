"""What an int8-full file needs from tflite-micro: its tensor arena and its operators."""

import re
import subprocess
import sys

from ai_edge_litert import schema_py_generated as schema

LARGEST_ARENA = 2**25  # bytes
_ALLOCATIONS = f"""
import sys
from tflite_micro.python.tflite_micro.runtime import Interpreter
Interpreter.from_bytes(sys.stdin.buffer.read(), arena_size={LARGEST_ARENA}).print_allocations()
"""


def arena_bytes(content: bytes) -> int | None:
    """Return the arena that a file needs, or None if tflite-micro cannot load it.

    The interpreter only prints this size, so it runs in a child process.
    """
    done = subprocess.run([sys.executable, "-P", "-c", _ALLOCATIONS], input=content, capture_output=True)
    found = re.search(rb"allocation total (\d+) bytes", done.stdout + done.stderr)
    return int(found[1]) if found and not done.returncode else None


def operator_names(content: bytes) -> list[str]:
    names = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
    model = schema.Model.GetRootAs(content, 0)
    return sorted({names[model.OperatorCodes(at).BuiltinCode()] for at in range(model.OperatorCodesLength())})
