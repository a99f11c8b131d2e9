"""Compares the speed and accuracy of edgeclf's exports with those of the stock converters' files."""

from dataclasses import asdict

from benchmarks import command
from benchmarks.accuracy import measure_accuracy
from benchmarks.measurements import Figures
from benchmarks.models import DEFAULT, BenchmarkModel
from benchmarks.pages.results import BOARD
from benchmarks.speed import measure_speed
from edgeclf.runtime.backends import FORMATS
from edgeclf.runtime.bundle import model_file


def _accuracy(model: BenchmarkModel) -> Figures:
    """Measure each exported file. The file for the board is skipped if it equals the default one."""
    files: dict[bytes, Figures] = {}
    for device in (DEFAULT, BOARD):
        for format in FORMATS:
            if (content := model.bundle(device).read(model_file(format))) not in files:
                about = {"device": device, "format": format, "export_seconds": model.export(device)}
                files[content] = about | asdict(measure_accuracy(model, device, format))
    return {"files": list(files.values())}


def main() -> None:
    arguments = command.argument_parser(__doc__).parse_args()
    run = command.start("results", arguments)
    for model in command.models_of(arguments):
        run.measure(f"speed/{model.name}", measure_speed, model, (DEFAULT, BOARD))
        run.measure(f"accuracy/{model.name}", _accuracy, model)
    command.finish(run)


if __name__ == "__main__":
    main()
