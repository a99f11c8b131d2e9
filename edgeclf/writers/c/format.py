"""The Format record of C."""

from functools import lru_cache, partial

from edgeclf.optimize.fold import sum_bag_rows
from edgeclf.optimize.skip_padding import skip_padding
from edgeclf.runtime.c_backend import CBackend
from edgeclf.runtime.c_compiler import load_uncached
from edgeclf.runtime.c_source import C_FORMAT
from edgeclf.writers.c.aggregation import block_steps
from edgeclf.writers.c.int8_plan import int8_plan
from edgeclf.writers.c.source import TextInterface, write_c
from edgeclf.writers.format import Format


@lru_cache(maxsize=4)
def compiled(content: bytes) -> tuple[CBackend, int]:
    """Return a backend for the C, and the size of its object file. A check runs each file several times."""
    library, size = load_uncached(content)
    return CBackend(content, library), size


def c_format(text: TextInterface) -> Format:
    """Return the format whose files put this tokenizer and these labels around a network."""
    return Format(
        name=C_FORMAT,
        takes_batches=False,
        write_graph=partial(write_c, text=text),
        int8_plan=int8_plan,
        prepare=lambda network: skip_padding(sum_bag_rows(network), block_steps),
        file_size=lambda content: compiled(content)[1],
        float16_storage="float32 weights",
        open_file=lambda content: compiled(content)[0],
    )
