"""edgeclf predict"""

import sys
from collections.abc import Iterator
from json import dumps
from pathlib import Path
from typing import Annotated

import typer

from edgeclf.cli import flags
from edgeclf.cli.flags import option
from edgeclf.cli.printing import printable
from edgeclf.files import unreadable
from edgeclf.processes import silenced
from edgeclf.runtime.bundle import Bundle
from edgeclf.runtime.classifier import Classifier
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.round_trip import RoundTrip


def predict(
    bundle: Annotated[Path, typer.Argument(help="A bundle folder.")],
    texts: Annotated[list[str] | None, typer.Argument(help="The texts to classify.")] = None,
    input: Annotated[str | None, option("One text a line; - for standard input.", "FILE")] = None,
    encoding: flags.Encoding = None,
    backend: Annotated[str | None, option("Default: the bundle's first choice.", "tflite|onnx")] = None,
    json: Annotated[
        bool, option("One JSON object a line, with every label's score.", None, "--json")
    ] = False,
    tokens: Annotated[
        bool, option("Also show what the model saw, with unknown words and the cut.", None, "--tokens")
    ] = False,
    config: flags.Config = None,
) -> None:
    """Print the label and its score for each text."""
    if bool(texts) == (input is not None):
        raise EdgeclfError("Give either the texts to classify, or --input FILE (- for standard input).")
    with silenced():
        classifier = Classifier.load(bundle, backend)
    trip = RoundTrip((found := Bundle(bundle)).text, found.vocabulary()) if tokens else None
    for text in texts or _lines(str(input), encoding):
        result = classifier.predict(text)
        line = (
            dumps(
                {"label": result.label, "score": result.score, "scores": result.scores}
                | ({"tokens": trip.tokens(text)} if trip else {})
            )
            if json
            else f"{result.label}\t{result.score:.4f}" + (f"\t{printable(trip.line(text))}" if trip else "")
        )
        print(line, flush=input == "-")


def _lines(source: str, encoding: str | None) -> Iterator[str]:
    file = sys.stdin.fileno() if source == "-" else source
    try:
        with open(file, encoding=encoding or "utf-8-sig") as lines:  # noqa: PTH123
            yield from (line.removesuffix("\n") for line in lines)
    except (OSError, LookupError, UnicodeError) as error:
        raise unreadable(source, encoding, error) from None
