"""Exports a folder of models with --slim, and holds accuracy, speed, instructions and size to the targets.

It prints Markdown, with a missed target in bold, and exits with 1 if there is one.
"""

import sys
from contextlib import ExitStack

from benchmarks import stock
from benchmarks.accuracy import on_test_file
from benchmarks.command import held, publish, subjects_from_arguments, table
from benchmarks.compare import measured_on, ratio
from benchmarks.instructions import DEFAULT, TEXTS, Counter, fewest_stock
from benchmarks.speed import measure_speed
from benchmarks.subjects import SLIM, Subject
from edgeclf.bench.places.emulated import emulated_place
from edgeclf.profiles import find_profile
from edgeclf.runtime.backends import FORMATS
from edgeclf.runtime.bundle import model_file
from edgeclf.slimming.cost import typical_rows
from edgeclf.slimming.record import SlimRecord, read_record

# Times the speed of the stock file, and times fewer instructions.
TARGETS = {
    "imdb_lstm": (8, 5),
    "imdb_cnn_lstm": (8, 5),
    "imdb_bilstm": (10, 5),
    "imdb_bilstm2": (10, 5),
    "imdb_cnn": (3, 2),
}
HALF_THE_SIZE = ("imdb_lstm", "imdb_cnn_lstm", "imdb_cnn")
SECONDS = 300


def _record(subject: Subject) -> SlimRecord:
    record = read_record(subject.bundle(SLIM).manifest)
    assert record is not None
    return record


def _accuracy_row(subject: Subject, seconds: float) -> list[str]:
    results = [on_test_file(subject, SLIM, format) for format in FORMATS]
    drop, agreement = (
        max(each.drop.points for each in results if each.drop),
        min(each.agreement for each in results),
    )
    allowed, record = subject.bundle(SLIM).manifest["check"]["limits"]["min_agreement"], _record(subject)
    kept = ", ".join(f"{each.after} of {each.before} {each.what}" for each in record.layers)
    return [
        subject.name,
        f"{results[0].rows:,}",
        held(f"{drop:+.2f}", drop <= 0.5),
        held(f"{agreement:.2f}%", agreement >= allowed),
        held(f"{seconds:.0f}", seconds < SECONDS),
        kept or f"all: {record.refusal}",
    ]


def _speed_rows(subject: Subject, count: Counter) -> list[list[str]]:
    speed, ids = measure_speed(subject, (SLIM, DEFAULT), text_in_too=False), subject.sample_ids(SLIM)
    files, rows = stock.right_files(subject, ids), typical_rows(ids, TEXTS)
    smallest = min(file.stat().st_size for file in files if "float" not in file.name)
    times, fewer = TARGETS.get(subject.name, (0, 0))
    found = []
    for format in FORMATS:
        peer, file = speed.peer(subject, format), subject.work / SLIM / model_file(format)
        _, theirs = fewest_stock(count, [each for each in files if each.suffix == file.suffix] or files, rows)
        share = file.stat().st_size / smallest
        found.append(
            [
                subject.name,
                format,
                f"{peer}, {speed.mean[peer]:,.1f}",
                ratio(speed.mean[peer] / speed.mean[f"{DEFAULT}.{format}"]),
                ratio(speed.mean[peer] / speed.mean[f"{SLIM}.{format}"], times),
                ratio(theirs / count(file, rows), fewer),
                f"{times}x, {fewer}x" if times else "",
                held(f"{share:.0%}", share <= 0.5 or subject.name not in HALF_THE_SIZE),
            ]
        )
        print(found[-1], file=sys.stderr)
    return found


def main() -> None:
    subjects = subjects_from_arguments(__doc__, wild=True)
    accuracy = [_accuracy_row(subject, subject.export(SLIM)) for subject in subjects]
    print(*accuracy, sep="\n", file=sys.stderr)
    speed = []
    with emulated_place(find_profile("pi4"), lambda step: None) as place, ExitStack() as workers:
        count = Counter(place, workers)
        for subject in subjects:
            if _record(subject).chosen:
                subject.export(DEFAULT)
                speed += _speed_rows(subject, count)
    first = ["model", "test texts", "drop", "agreement", "export, s", "kept"]
    second = [
        "model",
        "file",
        "fastest stock file, us",
        "plain",
        "--slim",
        "fewer instructions, A72",
        "targets",
        "size",
    ]
    tables = [
        table("Accuracy on the whole test file, the worse of the two formats", first, accuracy),
        table("Speed, emulated instructions and size beside the best stock files, ids in", second, speed),
    ]
    publish("Results of --slim", measured_on(), tables)


if __name__ == "__main__":
    main()
