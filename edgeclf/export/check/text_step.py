"""Checks the step from text to ids: against Keras's own code where that is at hand, and against the data."""

from dataclasses import replace

from edgeclf.data import Data
from edgeclf.export.check.coverage import WordCounts, rows_without_known_word
from edgeclf.export.check.same_ids import check_same_ids
from edgeclf.export.check.synthetic import example_texts
from edgeclf.export.options import ExportOptions
from edgeclf.importers.models.keras_model import KerasModel
from edgeclf.importers.tokenizers.imported import ImportedTokenizer
from edgeclf.reports.export_record import Coverage
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import EdgeclfError

_MADE_UP_LENGTH = 20


def check_text_step(
    options: ExportOptions,
    model: KerasModel,
    words: ImportedTokenizer,
    data: Data | None,
    whole_ids: list[Array],
    notes: list[str],
) -> tuple[bool, Coverage | None]:
    """Return whether Keras's own text step confirmed the ids, and how much of the data is known."""
    if data and data.texts:
        same_ids = check_same_ids(data.texts, f"texts of {data.path}", model, words)
        return same_ids, _check_coverage(options, model, words, data, whole_ids, notes)
    same_ids = False
    if words.vocabulary:
        made_up = example_texts(replace(words.spec, length=_MADE_UP_LENGTH), words.vocabulary)
        if model.standardize:  # rules need to match the function only on the kind of text that it got
            made_up = [text for text in made_up if text.isascii()]
        same_ids = check_same_ids(made_up, "made-up texts", model, words) and data is None
        if model.lacks_standardize and not options.insist:
            raise EdgeclfError(
                f"Nothing shows that the cleaning rules do what {model.standardize} did in training. Pass "
                f"--custom-objects FILE.py:{model.standardize}, or texts as --data, or --insist."
            )
    if data is None:
        return same_ids, None
    return same_ids, Coverage(None, 100 * len(rows_without_known_word(whole_ids, words)) / len(whole_ids))


def _check_coverage(
    options: ExportOptions,
    model: KerasModel,
    words: ImportedTokenizer,
    data: Data,
    whole_ids: list[Array],
    notes: list[str],
) -> Coverage:
    counts = WordCounts(data.texts, whole_ids, words)
    if counts.coverage.texts_without_known_word == 100:  # even --insist would check nothing but padding
        raise EdgeclfError(
            f"The tokenizer {options.tokenizer or 'in the model'} knows no word of {data.path}. Are they the "
            "right files, is it the right column, and did training cut its texts into words in another way?"
        )
    if model.lacks_standardize:
        notes.append(
            f"The cleaning rules were not compared with {model.standardize} itself. "
            f"For that, pass --custom-objects FILE.py:{model.standardize}."
        )
    # A tokenizer that train wrote has no step but its own.
    if not words.training_run and (evidence := counts.undeclared_step(strict=model.lacks_standardize)):
        problem = f"Training seems to have changed its texts in a way that the bundle would not. {evidence}"
        if not options.insist:
            raise EdgeclfError(
                f"{problem}\nIf training changed or removed characters, declare that under "
                "[export.cleaning] in edgeclf.toml. If it used a stemmer, a lemmatizer or a word segmenter, "
                "your app must run that too: pass --data with texts that went through it, or --ids-only. "
                f"If {data.path} is just unlike the training texts, pass --insist."
            )
        notes.append(problem)
    return counts.coverage
