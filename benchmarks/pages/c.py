"""The page with the speed, accuracy and memory of the generated C."""

from statistics import geometric_mean

from benchmarks.measurements import Figures, Measurements
from benchmarks.pages.instructions import CORES
from benchmarks.pages.markdown import bold_if_missed, ratio, table
from edgeclf.reports.units import size

TITLE = "Results of --format c"
BOARDS = {"pi4": 0.8, "pi5": 0.6}  # with the target for the instructions, relative to edgeclf's other files
EMBEDDED = ("titles_gru", "imdb_lstm --slim")
_PEERS = ("OpenVINO", "emx-onnx-cgen")
_SLIM_INSTRUCTIONS = 50  # times fewer than stock, on the first board
_WORKSPACE, _STACK, _FLASH, _COMPILE_SECONDS, _WASM = 16 * 1024, 8 * 1024, 1.5, 30, 400_000
_UNBOUNDED_MEMORY = "imdb_bilstm2"  # whose first layer has to store its whole output sequence


def split_by_slim(rows: dict[str, Figures]) -> tuple[dict[str, Figures], dict[str, Figures]]:
    """Return the rows of the default exports, and those of the slimmed ones."""
    slimmed = {name: each for name, each in rows.items() if name.endswith("--slim")}
    return {name: each for name, each in rows.items() if name not in slimmed}, slimmed


def speed_ups(speed: Figures) -> tuple[float, float, float]:
    """Return the speed-ups for the model only, with tokenizing, and for the model only with AVX2."""
    return (
        speed["stock"] / speed["c"],
        speed["stock_text_in"] / speed["c_text_in"],
        speed["stock"] / speed["c_avx2"],
    )


def vector_instructions(speeds: dict[str, Figures]) -> str:
    """Name the int8 instructions of the CPU that was measured, on which the speed-ups depend."""
    kinds = {"VNNI" if each["has_vnni"] else "AVX2 but no VNNI" for each in speeds.values()}
    return ", or ".join(sorted(kinds))


def _speed_table(
    title: str, speeds: dict[str, Figures], each: tuple[float, float], mean: tuple[float, float], note: str
) -> str:
    """`each` and `mean` are the targets without and with tokenizing, or 0 where there is none."""
    header = ["model", "fastest stock file", "stock (µs)", "C (µs)", "speed-up", "speed-up with tokenizing"]
    header += ["speed-up with AVX2 only"]
    rows = [
        [
            name,
            speed["route"],
            f"{speed['stock']:,.1f}",
            f"{speed['c']:,.2f}",
            *map(ratio, speed_ups(speed), (*each, 0)),
        ]
        for name, speed in speeds.items()
    ]
    means = map(geometric_mean, zip(*map(speed_ups, speeds.values()), strict=True))
    return table(
        title,
        header,
        [*rows, [f"geometric mean of {len(rows)}", "", "", "", *map(ratio, means, (*mean, 0))]],
        note,
    )


def _from_c_row(name: str, speed: Figures) -> list[str]:
    times = speed["from_c"]
    own = [f"{times['c']:,.2f}", f"{times['c_avx2']:,.2f}"]
    if speed["route"] not in times:
        return [name, "refused", *own, ""]
    stock = min(time for route, time in times.items() if route not in ("c", "c_avx2"))
    return [name, f"{stock:,.2f}", *own, ratio(stock / times["c"])]


def _peer_row(name: str, times: Figures) -> list[str]:
    return [name, *(ratio(times[peer] / times["c"]) if peer in times else "failed" for peer in _PEERS)]


def _check_row(name: str, figures: Figures) -> list[str]:
    test, flash = figures["on_test"], figures["flash"] / figures["tflite_and_vocabulary"]
    exempt = name.startswith(_UNBOUNDED_MEMORY)
    return [
        name,
        bold_if_missed(f"{test['drop']['points']:+.2f}", test["drop"]["points"] <= 0.5),
        bold_if_missed(f"{test['agreement']:.2f}%", test["agreement"] >= figures["allowed_agreement"]),
        bold_if_missed(f"{figures['float_difference']:.0e}", figures["float_difference"] <= 1e-4),
        bold_if_missed(f"{figures['workspace']:,}", exempt or figures["workspace"] <= _WORKSPACE),
        bold_if_missed(f"{figures['stack']:,}", exempt or figures["stack"] <= _STACK),
        size(figures["flash"]),
        bold_if_missed(f"{flash:.2f}", flash <= _FLASH),
        bold_if_missed(f"{figures['compile_seconds']:.1f}", figures["compile_seconds"] < _COMPILE_SECONDS),
    ]


def _instruction_table(board: str, counts: dict[str, Figures]) -> str:
    plain, slimmed = split_by_slim(counts)
    target = _SLIM_INSTRUCTIONS if board == next(iter(BOARDS)) else 0
    rows = [
        [
            name,
            f"{each['c'] / 1000:,.0f}",
            f"{each['c'] / each['own']:.2f}",
            ratio(each["stock"] / each["c"], target * (name in slimmed)),
        ]
        for name, each in counts.items()
    ]
    mean = geometric_mean(each["c"] / each["own"] for each in plain.values())
    rows.append(
        [
            f"geometric mean of the {len(plain)} without --slim",
            "",
            bold_if_missed(f"{mean:.2f}", mean <= BOARDS[board]),
            "",
        ]
    )
    note = (
        "These are emulated, for the model only. The other files' counts are [those of the default "
        "formats](instructions.md). "
        f"The target for the mean is at most {BOARDS[board]}"
        + (f", and for each slimmed model {target}x." if target else ".")
    )
    header = [
        "model",
        "C (thousands)",
        "C / edgeclf's better unslimmed TFLite or ONNX file",
        "best stock file / C",
    ]
    return table(f"Instructions on a {CORES[board]}", header, rows, note)


def sections(measured: Measurements) -> list[str]:
    plain, slimmed = split_by_slim(measured.figures("speed"))
    all_speeds = plain | slimmed | measured.figures("held_out") | measured.figures("tuning")
    speed_tables = [
        (
            "Speed",
            plain,
            (2, 3),
            (6, 8),
            "The targets are 2x each and 6x in the mean, and with tokenizing 3x and 8x.",
        ),
        ("Speed with --slim", slimmed, (40, 0), (0, 0), "The target is 40x each."),
        (
            "Speed on models that nothing was tuned on",
            measured.figures("held_out"),
            (0, 0),
            (3, 0),
            "The target is 3x in the mean.",
        ),
        ("Speed on other models that were tuned on", measured.figures("tuning"), (0, 0), (0, 0), ""),
    ]
    check_header = [
        "model",
        "accuracy drop (points)",
        "agreement",
        "float32 error",
        "workspace (bytes)",
        "stack (bytes)",
    ]
    check_header += ["flash", "flash / (model.tflite + vocabulary.json)", "compile time (s)"]
    check_note = (
        "The C gets the test texts, and is compared with Keras. The targets are a workspace of "
        f"{size(_WORKSPACE)} and a stack of {size(_STACK)} (except for {_UNBOUNDED_MEMORY}), a flash ratio "
        f"of {_FLASH}, and {_COMPILE_SECONDS} s. Flash is the size of gcc's object file for x86-64, and "
        "the stack is the sum of all its functions' frames."
    )
    embedded = [
        [
            name,
            bold_if_missed("passed" if each["passed_on_m4"] else "failed", each["passed_on_m4"]),
            bold_if_missed(f"{each['wasm_bytes']:,}", each["wasm_bytes"] < _WASM),
        ]
        for name, each in measured.figures("embedded").items()
    ]
    return [
        "A speed-up is the latency of the fastest stock file of any format divided by that of the int8 C, "
        "each through one Python call. With tokenizing, the stock file follows Keras's tokenizer. The "
        f"CPU has {vector_instructions(plain)}. The stock runtimes use all of its instructions in every "
        "column, also where the C is compiled for AVX2 only.",
        *(_speed_table(*each) for each in speed_tables if each[1]),
        table(
            "Called from C",
            ["model", "stock (µs)", "C (µs)", "C with AVX2 only (µs)", "speed-up"],
            [_from_c_row(*each) for each in all_speeds.items()],
            "A C loop makes every call here, for the model only. The stock files run through the C APIs of "
            "LiteRT and onnxruntime. LiteRT's refuses files with the fused LSTM.",
        ),
        table(
            "Other compilers",
            ["model", *(f"{peer} / C" for peer in _PEERS)],
            [_peer_row(name, each["peers"]) for name, each in plain.items()],
            "Each got the stock float32 ONNX file. It failed if it could not convert that in two minutes, "
            "or gave other scores.",
        ),
        table(
            "Accuracy and memory",
            check_header,
            [_check_row(*each) for each in measured.figures("check").items()],
            check_note,
        ),
        *(_instruction_table(board, counts) for board in BOARDS if (counts := measured.figures(board))),
        table(
            "Small devices",
            ["model", "self-check on an emulated Cortex-M4", f"WebAssembly (bytes, target under {_WASM:,})"],
            embedded,
        ),
    ]
