"""Builds the generated C with devices/c/classify.c for several CPUs, and runs it, under QEMU if need be."""

import platform
import shutil
import subprocess
from dataclasses import dataclass

import numpy as np

from edgeclf.network import Network
from edgeclf.network.layers import IDS, Embedding, GlobalPool
from edgeclf.network.weight import Weight
from edgeclf.runtime.c_source import CSource
from edgeclf.runtime.text_spec import TextSpec
from edgeclf.writers.c.format import c_format
from edgeclf.writers.c.source import TextInterface
from tests.helpers.environment import ROOT, lacking

DEVICES = ROOT / "devices"
STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic"]
SANITIZED = "-fsanitize=address,undefined -fno-sanitize-recover=all"


@dataclass(frozen=True)
class Build:
    compiler: str
    emulator: str = ""
    needs_x86: bool = False


_A64 = "aarch64-linux-gnu-gcc -std=c99 -O3 -static"
BUILDS = {
    "native": Build("gcc -std=c99 -O3 -march=native", needs_x86=True),
    "plain": Build("gcc -std=c99 -O2"),
    "avx2": Build("gcc -std=c99 -O3 -march=haswell", needs_x86=True),
    "a72": Build(f"{_A64} -mcpu=cortex-a72", "qemu-aarch64 -cpu cortex-a72"),
    "a76": Build(f"{_A64} -mcpu=cortex-a76", "qemu-aarch64 -cpu cortex-a76"),
    "arm32": Build("arm-linux-gnueabihf-gcc -std=c99 -O3 -static -mcpu=cortex-a7", "qemu-arm -cpu cortex-a7"),
    "clang, c++, fast math": Build("clang++ -x c++ -O3 -ffast-math -march=native", needs_x86=True),
    "clang, sanitized": Build(f"clang -std=c99 -O1 -march=native {SANITIZED}", needs_x86=True),
    "g++, unoptimized": Build("g++ -x c++ -O0"),
}


def require_programs(*programs):
    for program in programs:
        if not shutil.which(program):
            lacking(program)


def format_for_ids(length, id_count, label_count, padding="pre"):
    """Return a C format whose words are the ids in decimal, so that any row of ids can be given as a text."""
    spec = TextSpec(length=length, padding=padding)
    vocabulary = {str(id): id for id in range(id_count)}
    labels = list(map(str, range(label_count)))
    return c_format(TextInterface("model", labels, spec, vocabulary, id_count, ["1 2 3"]))


def tokenizer_in_c(spec, vocabulary, labels=("no", "yes")):
    """Return the C of this tokenizer, with the smallest network behind it."""
    id_count = max(vocabulary.values()) + 1
    table = Weight(np.random.default_rng(0).random((id_count, len(labels)), np.float32))
    layers = (
        Embedding(name="rows", inputs=(IDS,), table=table),
        GlobalPool(name="mean", inputs=("rows",), kind="mean"),
    )
    format = c_format(TextInterface("model", labels, spec, vocabulary, id_count, ["the a"]))
    return format.write(Network(layers, spec.length, spec.padding))


def write_files(content, folder):
    files = CSource.split(content)
    (folder / f"{files.name}.h").write_bytes(files.header)
    (folder / f"{files.name}.c").write_bytes(files.source)


def succeed(command, **options):
    done = subprocess.run(command, capture_output=True, **options)
    assert done.returncode == 0, done.stderr.decode(errors="replace")[:3000]
    return done.stdout


def build_app(source_folder, folder, name="native"):
    """Build the command-line example without any warning, and return the command that runs it."""
    build = BUILDS[name]
    compiler, emulator = build.compiler.split(), build.emulator.split()
    require_programs(compiler[0], *emulator[:1])
    if build.needs_x86 and platform.machine() != "x86_64":
        lacking("an x86-64 CPU")
    sources = [DEVICES / "c/classify.c", source_folder / "model.c"]
    succeed([*compiler, *STRICT, "-I", source_folder, *sources, "-lm", "-o", folder / "classify"])
    return [*emulator, folder / "classify"]


def scores_of(app, ids):
    lines = "".join(" ".join(map(str, row)) + "\n" for row in ids.tolist())
    return np.loadtxt(succeed([*app, "--all"], input=lines.encode()).splitlines(), ndmin=2)
