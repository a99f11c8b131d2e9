"""Exports a folder of models, converts them by the stock routes, and measures speed and accuracy."""

from dataclasses import asdict

from benchmarks import command
from benchmarks.accuracy import measure_accuracy
from benchmarks.measurements import Figures
from benchmarks.pages.results import BOARD
from benchmarks.speed import measure_speed
from benchmarks.subjects import DEFAULT, Subject
from edgeclf.runtime.backends import FORMATS
from edgeclf.runtime.bundle import model_file


def _accuracy(subject: Subject) -> Figures:
    """A board's file is measured only where it differs from the default one."""
    files: dict[bytes, Figures] = {}
    for device in (DEFAULT, BOARD):
        for format in FORMATS:
            if (content := subject.bundle(device).read(model_file(format))) not in files:
                about = {"device": device, "format": format, "export_seconds": subject.export(device)}
                files[content] = about | asdict(measure_accuracy(subject, device, format))
    return {"files": list(files.values())}


def main() -> None:
    arguments = command.argument_parser(__doc__).parse_args()
    run = command.start("results", arguments)
    for subject in command.subjects_of(arguments):
        run.measure(f"speed/{subject.name}", measure_speed, subject, (DEFAULT, BOARD))
        run.measure(f"accuracy/{subject.name}", _accuracy, subject)
    command.finish(run)


if __name__ == "__main__":
    main()
