"""Times the TFLite and ONNX files of a grid of sizes, against the stock files and edgeclf's float files."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import product

from benchmarks import command, stock
from benchmarks.held_out import Body, Recipe, trained_models
from benchmarks.measurements import Figures
from benchmarks.models import DEFAULT, BenchmarkModel
from benchmarks.speed import fastest_stock_calls, interleaved
from edgeclf.runtime.backends import FORMATS, open_backend
from edgeclf.runtime.bundle import model_file
from edgeclf.runtime.manifest import QuantizationMode
from edgeclf.runtime.text_spec import Side

_TEXTS = 300
_RUNS, _TURN = 25, 25  # many short turns, so that a burst of noise hits all the files alike
_SIDES: tuple[Side, ...] = ("pre", "post")
# The layer, the embedding dimension, the filters or units, and the sequence length.
_Size = tuple[str, int, int, int]
# The writers were tuned on these, each with both padding sides.
_GRID: tuple[_Size, ...] = (
    *(("conv", 16, 32, 200), ("conv", 64, 128, 100), ("conv", 300, 64, 20), ("conv", 100, 256, 500)),
    *(("lstm", 32, 64, 400), ("gru", 128, 128, 50)),
)
# Nothing was tuned on these, by data set. Reviews fill most of their input, and titles leave much padding.
_HELD_OUT: dict[str, tuple[tuple[_Size, Side], ...]] = {
    "imdb": (
        *((("conv", 40, 200, 300), "post"), (("conv", 256, 96, 150), "pre")),
        *((("lstm", 24, 40, 250), "pre"), (("gru", 80, 224, 80), "post")),
    ),
    "titles": (
        *((("conv", 50, 80, 40), "post"), (("conv", 120, 160, 120), "post"), (("conv", 180, 112, 60), "pre")),
        *((("lstm", 96, 112, 50), "post"), (("gru", 48, 56, 36), "pre")),
    ),
}


def _recipes(sizes: Iterable[tuple[_Size, Side]]) -> dict[str, Recipe]:
    recipes: dict[str, Recipe] = {}
    for (kind, dimension, width, length), side in sizes:
        conv: Body = [("Conv1D", (width, 5), {"activation": "relu"}), ("GlobalMaxPooling1D", (), {})]
        body = conv if kind == "conv" else [(kind.upper(), (width,), {})]
        recipes[f"{kind}_{dimension}_{width}_{length}_{side}"] = length, side, dimension, body
    return recipes


def _speed(model: BenchmarkModel) -> Figures:
    """Return the mean µs per text for the model only, by stock route, or by int8.FORMAT and float.FORMAT."""
    bundle, ids = model.bundle(DEFAULT), model.sample_ids(DEFAULT)[:_TEXTS]
    calls = fastest_stock_calls(model, ids)
    routes, has_baseline = list(calls), bundle.quantization is not QuantizationMode.NONE
    for format in FORMATS:
        for name, baseline in (("int8", False), ("float", has_baseline)):
            calls[f"{name}.{format}"] = open_backend(
                format, bundle.read(model_file(format, baseline=baseline))
            ).run
    mean = interleaved({name: (call, list(ids[:, None])) for name, call in calls.items()}, _RUNS, _TURN)
    return {"mean": mean, "stock": routes, "quantize": bundle.quantization}


def main() -> None:
    arguments = command.argument_parser(__doc__, with_models=False).parse_args()
    run = command.start("grid", arguments)
    groups = [("speed", "imdb", _recipes(product(_GRID, _SIDES)))]
    groups += [(f"held_out/{name}", name, _recipes(sizes)) for name, sizes in _HELD_OUT.items()]
    models: dict[str, BenchmarkModel] = {}
    for group, data_set, recipes in groups:
        lacking = {name: recipe for name, recipe in recipes.items() if run.lacks(f"{group}/{name}")}
        trained = trained_models(lacking, arguments.data, arguments.work / "grid", data_set)
        models |= {f"{group}/{model.name}": model for model in trained}
    # Exports and conversions run in child processes, two at a time. Timing starts once they are all done.
    with ThreadPoolExecutor(2) as pool:
        rows = list(pool.map(lambda model: model.sample_ids(DEFAULT), models.values()))
        list(pool.map(stock.convert_all, models.values(), rows))
    for key, model in models.items():
        run.measure(key, _speed, model)
    command.finish(run)


if __name__ == "__main__":
    main()
