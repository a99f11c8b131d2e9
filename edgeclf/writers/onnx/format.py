"""The Format record of ONNX."""

from functools import partial

from edgeclf.optimize.skip_padding import skip_padding
from edgeclf.writers.format import Format
from edgeclf.writers.onnx.block_sizes import slice_block_steps
from edgeclf.writers.onnx.full_integer import write_onnx_integer
from edgeclf.writers.onnx.graph import contrib_operators
from edgeclf.writers.onnx.int8_plan import INTEGER_BITS, int8_plan, is_fastest
from edgeclf.writers.onnx.ops import write_onnx
from edgeclf.writers.stock.onnx import CONVERTER

FORMAT = Format(
    name="onnx",
    takes_batches=True,
    write_graph=write_onnx,
    int8_plan=int8_plan,
    write_full_integer=write_onnx_integer,
    full_integer_bits=INTEGER_BITS,
    stock_converter=CONVERTER,
    prepare=partial(skip_padding, block_steps=slice_block_steps),
    is_fastest=is_fastest,
    contrib_operators=contrib_operators,
)
