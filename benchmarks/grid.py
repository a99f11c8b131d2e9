"""Times the TFLite and ONNX files of a grid of sizes, against the stock files and edgeclf's float files."""

from concurrent.futures import ThreadPoolExecutor
from itertools import product

from benchmarks import command, stock
from benchmarks.held_out import Recipe, trained_models
from benchmarks.measurements import Figures
from benchmarks.models import DEFAULT, BenchmarkModel
from benchmarks.speed import fastest_stock_calls, interleaved
from edgeclf.runtime.backends import FORMATS, open_backend
from edgeclf.runtime.bundle import model_file
from edgeclf.runtime.manifest import QuantizationMode
from edgeclf.runtime.text_spec import Side

_TEXTS = 300
_SIDES: tuple[Side, ...] = ("pre", "post")
# The embedding dimension, the filters or units, and the sequence length.
_CONVOLUTIONS = ((16, 32, 200), (64, 128, 100), (300, 64, 20), (100, 256, 500))
_RECURRENT = {"LSTM": (32, 64, 400), "GRU": (128, 128, 50)}


def _recipes() -> dict[str, Recipe]:
    recipes: dict[str, Recipe] = {}
    for (dimension, filters, length), side in product(_CONVOLUTIONS, _SIDES):
        recipes[f"conv_{dimension}_{filters}_{length}_{side}"] = (
            length,
            side,
            dimension,
            [("Conv1D", (filters, 5), {"activation": "relu"}), ("GlobalMaxPooling1D", (), {})],
        )
    for (kind, (dimension, units, length)), side in product(_RECURRENT.items(), _SIDES):
        name = f"{kind.lower()}_{dimension}_{units}_{length}_{side}"
        recipes[name] = (length, side, dimension, [(kind, (units,), {})])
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
    mean = interleaved({name: (call, list(ids[:, None])) for name, call in calls.items()})
    return {"mean": mean, "stock": routes, "quantize": bundle.quantization}


def main() -> None:
    arguments = command.argument_parser(__doc__, with_models=False).parse_args()
    run = command.start("grid", arguments)
    recipes = {name: recipe for name, recipe in _recipes().items() if run.lacks(f"speed/{name}")}
    models = trained_models(recipes, arguments.data, arguments.work / "grid")
    # Exports and conversions run in child processes, two at a time. Timing starts once they are all done.
    with ThreadPoolExecutor(2) as pool:
        rows = list(pool.map(lambda model: model.sample_ids(DEFAULT), models))
        list(pool.map(stock.convert_all, models, rows))
    for model in models:
        run.measure(f"speed/{model.name}", _speed, model)
    command.finish(run)


if __name__ == "__main__":
    main()
