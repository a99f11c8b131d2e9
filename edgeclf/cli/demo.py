"""The `edgeclf demo` command."""

from dataclasses import dataclass, replace
from pathlib import Path

from edgeclf.cli import bench as bench_command
from edgeclf.cli import export as export_command
from edgeclf.cli.printing import ProgressDisplay, print_lines
from edgeclf.export import ExportOptions, export
from edgeclf.runtime.classifier import Classifier
from edgeclf.runtime.errors import require
from edgeclf.support.options import FlagGroup, Options
from edgeclf.support.progress import Detail
from edgeclf.support.settings import DEFAULT_FILE, read_settings
from edgeclf.training import TrainOptions, train_on
from edgeclf.training.reviews import read_reviews

_TRAINING = TrainOptions(
    arch="cnn", words=7000, length=450, dense=250, dropout=0, batch_size=128, epochs=2, learning_rate=0.001
)
_SENTENCES = (
    "A wonderful film, beautifully acted. I loved every minute and highly recommend it.",
    "Dull, badly written and far too long. A waste of time.",
    "The best thing I have seen this year: funny, moving and perfectly cast.",
    "The plot makes no sense and the acting is awful.",
)
_output = FlagGroup("Output")


@dataclass(frozen=True, kw_only=True)
class DemoOptions(Options):
    out: Path = _output(Path("demo"), "The folder for the model, its data and the bundles.", "DIR")
    verbose: bool = _output(False, "Print all the tables of export and bench.")


def run(options: DemoOptions) -> None:
    """Train a small classifier on IMDB reviews, export it with and without --slim, and benchmark both."""
    require("demo", "tensorflow", "movie_reviews")
    out, progress = options.out, ProgressDisplay()
    training = replace(_TRAINING, out=out, overwrite=True)
    if train_on(read_reviews(), None, training, progress, command="demo").interrupted:
        raise KeyboardInterrupt
    plain = ExportOptions(**read_settings(out / DEFAULT_FILE, "export"))
    # Slimming needs more texts than the validation split has.
    slim = replace(plain, slim=True, data=out / "train.jsonl", out=out / "bundle-slim")
    for each in (plain, slim):
        progress(f"Exporting to {each.out}")
        if options.verbose:
            export_command.run(each)
        else:
            export(each, lambda step: progress(Detail(step)))
    results = Classifier.load(plain.out).predict_batch(_SENTENCES)
    for sentence, result in zip(_SENTENCES, results, strict=True):
        print(f"{result.label}  {result.score:.2f}  {sentence}")
    print_lines(f'Try your own: edgeclf predict {plain.out} "A fine film."')
    settings = bench_command.BenchCommand(**read_settings(out / DEFAULT_FILE, "bench"))
    bench_command.run(replace(settings, bundles=[plain.out, slim.out], verbose=options.verbose))
