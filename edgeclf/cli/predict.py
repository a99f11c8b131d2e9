"""The `edgeclf predict` command."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import MISSING, dataclass
from functools import partial
from json import dumps
from pathlib import Path
from typing import Any

from edgeclf.cli.lines import STANDARD_INPUT, BadLine, read_lines
from edgeclf.reports.tables import printable
from edgeclf.runtime.backends import ALL_FORMATS
from edgeclf.runtime.bundle import Bundle
from edgeclf.runtime.classifier import Classifier
from edgeclf.runtime.decision import NO_LABEL, TaskName
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.result import Result
from edgeclf.runtime.token_marks import TokenMarker
from edgeclf.support.options import ENCODING_HELP, FlagGroup, Options
from edgeclf.support.processes import silenced

_LINES_AT_ONCE, _CHARACTERS_AT_ONCE = 2048, 4_000_000
_JSON_FIELDS: dict[str, list[str]] = {TaskName.MULTI_LABEL: ["labels"], TaskName.REGRESSION: ["value"]}

Line = str | BadLine


_input, _output, _runtime = map(FlagGroup, ("Input", "Output", "Runtime"))


@dataclass(frozen=True, kw_only=True)
class PredictOptions(Options):
    bundle: Path = _input(MISSING, "The bundle folder.", positional=True)
    texts: Sequence[str] = _input((), "The texts to classify.", many="repeated", positional=True)
    input: str | None = _input(None, "A file with one text per line, or - for standard input.", "FILE")
    encoding: str | None = _input(None, ENCODING_HELP)
    json: bool = _output(False, "Print one JSON object per line, with the score of every label.")
    tokens: bool = _output(False, "Also show the tokens, with unknown words and truncation marked.")
    backend: str | None = _runtime(
        None, "The format to run. Default: the fastest installed, other than c.", "|".join(ALL_FORMATS)
    )
    threads: int = _runtime(1, "The maximum number of threads that classify the lines of a file.")


def run(options: PredictOptions) -> None:
    """Print each text's labels with their scores, or its predicted value."""
    texts, input, json = options.texts, options.input, options.json
    if bool(texts) == (input is not None):
        raise EdgeclfError("Give either the texts to classify, or --input FILE (- for standard input).")
    marker = None
    if options.tokens:
        bundle = Bundle(options.bundle)
        marker = TokenMarker(bundle.text, bundle.vocabulary())
    with silenced():
        classifier = Classifier.load(options.bundle, options.backend, options.threads)
    show, first_bad = partial(_as_json, classifier.task) if json else _as_text, None
    # A pipe may wait for each answer before it sends the next line, so only regular files are batched.
    streaming = input is not None and (input == STANDARD_INPUT or not Path(input).is_file())
    batch_size = 1 if streaming else _LINES_AT_ONCE
    for lines in _batches(texts or read_lines(str(input), options.encoding), batch_size):
        good = [line for line in lines if isinstance(line, str)]
        results = iter(map(classifier.predict, good) if streaming else classifier.predict_batch(good))
        answers = []
        for line in lines:
            if isinstance(line, str):
                answers.append(show(next(results), line, marker))
            else:
                first_bad = first_bad or line
                answers.append(dumps({"error": line.message}) if json else f"\terror: {line.message}")
        print("\n".join(answers), flush=True)
    if first_bad and input != STANDARD_INPUT:
        raise EdgeclfError(f"{input}: {first_bad.message}")


def _batches(lines: Iterable[Line], size: int) -> Iterator[list[Line]]:
    """Yield batches of up to `size` lines, ending a batch early once it has too many characters."""
    batch, characters = [], 0
    for line in lines:
        batch.append(line)
        characters += len(line) if isinstance(line, str) else 0
        if len(batch) == size or characters > _CHARACTERS_AT_ONCE:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def _as_text(result: Result, text: str, marker: TokenMarker | None) -> str:
    if result.value is None:
        scores = (
            [result.scores[label] for label in result.labels] if len(result.labels) > 1 else [result.score]
        )
        line = f"{','.join(result.labels) or NO_LABEL}\t{','.join(f'{score:.4f}' for score in scores)}"
    else:
        line = f"{result.value:.6g}"
    line += f"\t{printable(marker.line(text))}" if marker else ""
    if result.no_known_words:
        answer = "label" if result.value is None else "value"
        is_default = result.labels or result.value is not None
        line += "\tno known words" + (f": this {answer} is only the model's default" if is_default else "")
    return line


def _as_json(task: str, result: Result, text: str, marker: TokenMarker | None) -> str:
    record: dict[str, Any] = {"label": result.label, "score": result.score, "scores": result.scores}
    record |= {field: getattr(result, field) for field in _JSON_FIELDS.get(task, ())}
    record |= {flag: True for flag in ("truncated", "no_known_words") if getattr(result, flag)}
    return dumps(record | {"tokens": marker.tokens(text)} if marker else record)
