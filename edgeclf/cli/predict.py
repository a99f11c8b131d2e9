"""edgeclf predict"""

from collections.abc import Iterable, Iterator
from json import dumps
from pathlib import Path
from typing import Annotated, Any

import typer

from edgeclf.cli import flags
from edgeclf.cli.flags import option
from edgeclf.cli.printing import printable
from edgeclf.data.lines import STANDARD_INPUT, BadLine, read_lines
from edgeclf.processes import silenced
from edgeclf.runtime.bundle import Bundle
from edgeclf.runtime.classifier import Classifier
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.result import Result
from edgeclf.runtime.round_trip import RoundTrip

_LINES_AT_ONCE, _CHARACTERS_AT_ONCE = 2048, 4_000_000

Line = str | BadLine


def predict(
    bundle: Annotated[Path, typer.Argument(help="A bundle folder.")],
    texts: Annotated[list[str] | None, typer.Argument(help="The texts to classify.")] = None,
    input: Annotated[str | None, option("One text a line; - for standard input.", "FILE")] = None,
    encoding: flags.Encoding = None,
    backend: Annotated[str | None, option("Default: the bundle's first choice.", "tflite|onnx")] = None,
    threads: Annotated[int, option("Share the lines of a file among this many.", "N")] = 1,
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
    trip = RoundTrip((found := Bundle(bundle)).text, found.vocabulary()) if tokens else None
    show, first_bad = _as_json if json else _as_text, None
    with silenced():
        classifier = Classifier.load(bundle, backend, threads)
    # Only a plain file is sure not to wait for an answer before its next line.
    waits = input is not None and (input == STANDARD_INPUT or not Path(input).is_file())
    for lines in _batches(texts or read_lines(str(input), encoding), 1 if waits else _LINES_AT_ONCE):
        good = [line for line in lines if isinstance(line, str)]
        results = iter(map(classifier.predict, good) if waits else classifier.predict_batch(good))
        answers = []
        for line in lines:
            if isinstance(line, str):
                answers.append(show(next(results), line, trip))
            else:
                first_bad = first_bad or line
                answers.append(dumps({"error": line.message}) if json else f"\terror: {line.message}")
        print("\n".join(answers), flush=True)
    if first_bad and input != STANDARD_INPUT:
        raise EdgeclfError(f"{input}: {first_bad.message}")


def _batches(lines: Iterable[Line], size: int) -> Iterator[list[Line]]:
    batch, characters = [], 0
    for line in lines:
        batch.append(line)
        characters += len(line) if isinstance(line, str) else 0
        if len(batch) == size or characters > _CHARACTERS_AT_ONCE:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def _as_text(result: Result, text: str, trip: RoundTrip | None) -> str:
    line = f"{result.label}\t{result.score:.4f}" + (f"\t{printable(trip.line(text))}" if trip else "")
    return (
        f"{line}\tno known words: this label is only the model's default" if result.no_known_words else line
    )


def _as_json(result: Result, text: str, trip: RoundTrip | None) -> str:
    record: dict[str, Any] = {"label": result.label, "score": result.score, "scores": result.scores}
    record |= {flag: True for flag in ("truncated", "no_known_words") if getattr(result, flag)}
    return dumps(record | {"tokens": trip.tokens(text)} if trip else record)
