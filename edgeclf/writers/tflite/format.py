"""The Format record of TFLite."""

from importlib.util import find_spec

from edgeclf.writers.format import Format
from edgeclf.writers.stock.tflite import CONVERTER
from edgeclf.writers.tflite.full_integer import has_wide_activations, write_tflite_integer
from edgeclf.writers.tflite.int8_plan import int8_plan
from edgeclf.writers.tflite.micro import arena_bytes, operator_names
from edgeclf.writers.tflite.ops import write_tflite


def _full_integer_notes(content: bytes) -> list[str]:
    note = "model.tflite has 16-bit activations, which tflite-runtime 2.14 does not support."
    notes = [note] if has_wide_activations(content) else []
    if find_spec("tflite_micro") and (arena := arena_bytes(content)):
        notes.append(
            f"On tflite-micro, model.tflite needs a tensor arena of {arena:,} bytes, as measured on this "
            f"machine, and these operators: {', '.join(operator_names(content))}."
        )
    return notes


FORMAT = Format(
    name="tflite",
    takes_batches=False,
    write_graph=write_tflite,
    int8_plan=int8_plan,
    write_full_integer=write_tflite_integer,
    full_integer_bits=8,
    stock_converter=CONVERTER,
    full_integer_notes=_full_integer_notes,
)
