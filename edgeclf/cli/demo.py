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
from edgeclf.settings import read_settings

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
    from edgeclf.training.demo import train_demo
    from edgeclf.training.reviews import read_reviews

    require("demo", "tensorflow", "movie_reviews")
    settings = train_demo(read_reviews(), out, show_progress)
    options = ExportOptions(**read_settings(settings, "export"))
    run_export(options)
    print("\nThe same with --slim, which takes more texts than validation.csv has:")
    run_export(replace(options, slim=True, data=out / "train.csv", out=out / "bundle-slim"))
    run_bench(BenchOptions(**read_settings(settings, "bench")))
    classifier = Classifier.load(options.out)
    print()
    for sentence, result in zip(_SENTENCES, classifier.predict_batch(_SENTENCES), strict=True):
        print(f"{result.label}  {result.score:.2f}  {sentence}")
    print(f'\nTry your own: edgeclf predict {options.out} "A fine film."')
