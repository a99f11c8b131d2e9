"""Checks the bundle's tokenizer against Keras's own, if that is available, and against the data."""

from dataclasses import replace

from edgeclf.data import Data
from edgeclf.export.check.coverage import WordCounts, rows_without_known_word
from edgeclf.export.check.same_ids import check_same_ids
from edgeclf.export.check.synthetic import example_texts
from edgeclf.export.infer.texts import TokenizedTexts
from edgeclf.export.options import ExportOptions
from edgeclf.importers.models.keras_model import KerasModel
from edgeclf.importers.tokenizers.imported import ImportedTokenizer
from edgeclf.reports.export_record import Coverage
from edgeclf.runtime.errors import EdgeclfError

_SYNTHETIC_LENGTH = 20


def check_tokenizer(
    options: ExportOptions, model: KerasModel, imported: ImportedTokenizer, data: Data | None
) -> bool:
    """Compare the bundle's token ids with Keras's, on the data's texts or else on synthetic ones.

    Raise an error if they differ. Return whether the report may state that they are the same.
    """
    if data and data.texts:
        return check_same_ids(data.texts, f"texts of {data.path}", model, imported)
    if not imported.vocabulary:
        return False
    texts = example_texts(replace(imported.spec, length=_SYNTHETIC_LENGTH), imported.vocabulary)
    if model.standardize:  # the rules need to match the function only on text like that of training
        texts = [text for text in texts if text.isascii()]
    same_ids = check_same_ids(texts, "synthetic texts", model, imported)
    if model.lacks_standardize and not options.insist:
        raise EdgeclfError(
            f"Cannot check that the cleaning rules do what {model.standardize} did in training. Pass "
            f"--custom-objects FILE.py:{model.standardize}, or --data with texts, or --insist."
        )
    return same_ids and data is None


def check_coverage(
    options: ExportOptions, imported: ImportedTokenizer, data: Data, texts: TokenizedTexts, notes: list[str]
) -> Coverage:
    """Return the vocabulary's coverage of the data. Raise an error if it shows undeclared preprocessing."""
    model, sequences = texts.model, texts.sequences
    if not data.texts:
        return Coverage(None, 100 * len(rows_without_known_word(sequences, imported)) / len(sequences))
    counts = WordCounts(data.texts, sequences, imported)
    if counts.coverage.texts_without_known_word == 100:  # no --insist here: only padding would be checked
        raise EdgeclfError(
            f"The tokenizer {options.tokenizer or 'in the model'} knows no word of {data.path}. Check both "
            f"files and --text-column. {_advice(options)}"
        )
    if model.lacks_standardize:
        notes.append(
            f"The cleaning rules were not compared with the function {model.standardize}. "
            f"To compare them, pass --custom-objects FILE.py:{model.standardize}."
        )
    if imported.training_run:  # `train` does no preprocessing beyond what its tokenizer records
        return counts.coverage
    if evidence := counts.undeclared_preprocessing(strict=model.lacks_standardize):
        problem = f"Training seems to have preprocessed its texts in a way the bundle does not. {evidence}"
        if not options.insist:
            raise EdgeclfError(
                f"{problem}\n{_advice(options)} "
                f"If {data.path} simply differs from the training texts, pass --insist."
            )
        notes.append(problem)
    return counts.coverage


def _advice(options: ExportOptions) -> str:
    if options.preprocess:
        return "Check that --preprocess has every step that training applied before the tokenizer."
    return (
        "If training changed or removed characters, declare that under [export.cleaning] in edgeclf.toml. "
        "If it used a stemmer, a lemmatizer or a word segmenter, pass that with --preprocess "
        "FILE.py:FUNCTION. For a script without spaces, --split longest-match needs no function."
    )
