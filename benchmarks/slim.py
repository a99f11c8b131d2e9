"""Exports a folder of models with --slim, and measures accuracy, speed, instructions and size."""

from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

from benchmarks import command, stock
from benchmarks.accuracy import on_test_file
from benchmarks.instructions import TEXTS, InstructionCounter, best_stock_count
from benchmarks.measurements import Figures
from benchmarks.models import DEFAULT, SLIM, BenchmarkModel, wild_models
from benchmarks.speed import measure_speed
from edgeclf.bench.places.emulated import emulated_place
from edgeclf.optimize.slim.cost import typical_rows
from edgeclf.reports.export_record import ExportRecord
from edgeclf.runtime.backends import FORMATS
from edgeclf.runtime.bundle import model_file
from edgeclf.support.profiles import find_profile


def _accuracy(model: BenchmarkModel) -> Figures:
    record = ExportRecord.of(model.bundle(SLIM))
    assert record.slim
    return {
        "export_seconds": model.export(SLIM),
        "on_test": {format: asdict(on_test_file(model, SLIM, format)) for format in FORMATS},
        "allowed_agreement": record.check.limits.min_agreement,
        "layers": list(map(asdict, record.slim.layers)),
        "refusal": record.slim.refusal,
    }


def _speed(model: BenchmarkModel) -> Figures:
    speed, ids = measure_speed(model, (SLIM, DEFAULT), with_tokenizing=False), model.sample_ids(SLIM)
    files, rows = stock.valid_files(model, ids), typical_rows(ids, TEXTS)
    sizes = {"stock": min(each.stat().st_size for each in files if "float" not in each.name)}
    instructions = {}
    with emulated_place(find_profile("pi4"), lambda step: None) as place, ExitStack() as workers:
        count = InstructionCounter(place, workers)
        for format in FORMATS:
            file = model.bundle(SLIM).path(model_file(format))
            baselines = [each for each in files if each.suffix == file.suffix] or files
            route, theirs = best_stock_count(count, baselines, rows)
            instructions[format] = {"route": route, "stock": theirs, "ours": count(file, rows)}
            sizes[format] = file.stat().st_size
    return speed | {"instructions": instructions, "bytes": sizes}


def main() -> None:
    parser = command.argument_parser(__doc__)
    parser.add_argument("--wild", type=Path, help="folder with the projects that wild.toml names")
    arguments = parser.parse_args()
    run = command.start("slim", arguments)
    wild = wild_models(arguments.wild, arguments.work) if arguments.wild else []
    for model in command.models_of(arguments) + wild:
        run.measure(f"accuracy/{model.name}", _accuracy, model)
        if run.figures("accuracy").get(model.name, {}).get("layers"):
            run.measure(f"speed/{model.name}", _speed, model)
    command.finish(run)


if __name__ == "__main__":
    main()
