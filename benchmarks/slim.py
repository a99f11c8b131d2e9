"""Exports a folder of models with --slim, and measures accuracy, speed, instructions and size."""

from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

from benchmarks import command, stock
from benchmarks.accuracy import on_test_file
from benchmarks.instructions import TEXTS, Counter, fewest_stock
from benchmarks.measurements import Figures
from benchmarks.speed import measure_speed
from benchmarks.subjects import DEFAULT, SLIM, Subject, wild_subjects
from edgeclf.bench.places.emulated import emulated_place
from edgeclf.optimize.slim.cost import typical_rows
from edgeclf.reports.export_record import ExportRecord
from edgeclf.runtime.backends import FORMATS
from edgeclf.runtime.bundle import model_file
from edgeclf.support.profiles import find_profile


def _accuracy(subject: Subject) -> Figures:
    record = ExportRecord.of(subject.bundle(SLIM))
    assert record.slim
    return {
        "export_seconds": subject.export(SLIM),
        "on_test": {format: asdict(on_test_file(subject, SLIM, format)) for format in FORMATS},
        "allowed_agreement": record.check.limits.min_agreement,
        "layers": list(map(asdict, record.slim.layers)),
        "refusal": record.slim.refusal,
    }


def _speed(subject: Subject) -> Figures:
    speed, ids = measure_speed(subject, (SLIM, DEFAULT), text_in_too=False), subject.sample_ids(SLIM)
    files, rows = stock.right_files(subject, ids), typical_rows(ids, TEXTS)
    sizes, instructions = (
        {"stock": min(each.stat().st_size for each in files if "float" not in each.name)},
        {},
    )
    with emulated_place(find_profile("pi4"), lambda step: None) as place, ExitStack() as workers:
        count = Counter(place, workers)
        for format in FORMATS:
            file = subject.bundle(SLIM).path(model_file(format))
            peers = [each for each in files if each.suffix == file.suffix] or files
            route, theirs = fewest_stock(count, peers, rows)
            instructions[format] = {"route": route, "stock": theirs, "ours": count(file, rows)}
            sizes[format] = file.stat().st_size
    return speed | {"instructions": instructions, "bytes": sizes}


def main() -> None:
    parser = command.argument_parser(__doc__)
    parser.add_argument("--wild", type=Path, help="folder with the projects that wild.toml names")
    arguments = parser.parse_args()
    run = command.start("slim", arguments)
    wild = wild_subjects(arguments.wild, arguments.work) if arguments.wild else []
    for subject in command.subjects_of(arguments) + wild:
        run.measure(f"accuracy/{subject.name}", _accuracy, subject)
        if run.figures("accuracy").get(subject.name, {}).get("layers"):
            run.measure(f"speed/{subject.name}", _speed, subject)
    command.finish(run)


if __name__ == "__main__":
    main()
