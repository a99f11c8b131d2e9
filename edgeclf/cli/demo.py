"""edgeclf demo"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from edgeclf.bench import BenchOptions
from edgeclf.cli import flags
from edgeclf.cli.bench import run_bench
from edgeclf.cli.export import run_export
from edgeclf.cli.printing import show_progress
from edgeclf.export import ExportOptions
from edgeclf.runtime.classifier import Classifier
from edgeclf.runtime.errors import require
from edgeclf.settings import DEFAULT_FILE, read_settings
from edgeclf.training import TrainOptions, train_on

_TRAINING = TrainOptions(
    arch="cnn",
    words=7000,
    length=450,
    dense=250,
    dropout=0,
    batch_size=128,
    epochs=2,
    learning_rate=0.001,
    overwrite=True,
)

_SENTENCES = (
    "A wonderful film, beautifully acted. I loved every minute and highly recommend it.",
    "Dull, badly written and far too long. A waste of time.",
    "The best thing I have seen this year: funny, moving and perfectly cast.",
    "The plot makes no sense and the acting is awful.",
)


def demo(
    out: Annotated[Path, flags.option("The folder for the model, its data and the bundle.", "DIR")] = Path(
        "demo"
    ),
    config: flags.Config = None,
) -> None:
    """Train a small classifier on IMDB reviews, export it plain and slim, and benchmark both."""
    from edgeclf.training.reviews import read_reviews

    require("demo", "tensorflow", "movie_reviews")
    trained = train_on(read_reviews(), None, replace(_TRAINING, out=out), show_progress, command="demo")
    if trained.interrupted:
        raise KeyboardInterrupt
    settings = out / DEFAULT_FILE
    options = ExportOptions(**read_settings(settings, "export"))
    run_export(options)
    print("\nThe same with --slim, which takes more texts than the validation split has:")
    run_export(slim := replace(options, slim=True, data=out / "train.jsonl", out=out / "bundle-slim"))
    run_bench(replace(BenchOptions(**read_settings(settings, "bench")), bundles=[options.out, slim.out]))
    classifier = Classifier.load(options.out)
    print()
    for sentence, result in zip(_SENTENCES, classifier.predict_batch(_SENTENCES), strict=True):
        print(f"{result.label}  {result.score:.2f}  {sentence}")
    print(f'\nTry your own: edgeclf predict {options.out} "A fine film."')
