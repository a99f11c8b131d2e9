"""The model's tokenizer, from inside it or from its file, with the declared cleaning rules."""

from dataclasses import replace

from edgeclf.data import Data
from edgeclf.export.check.pairing import check_spare_rows, check_training_run
from edgeclf.export.options import ExportOptions
from edgeclf.importers.models.keras_model import KerasModel
from edgeclf.importers.tokenizers.cleaning_rules import read_cleaning
from edgeclf.importers.tokenizers.imported import ImportedTokenizer
from edgeclf.importers.tokenizers.tokenizer_files import check_fit, read_tokenizer
from edgeclf.importers.tokenizers.vectorizers import from_vectorizer
from edgeclf.runtime.cleaning import Cleaning
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.tokenizer import TextSpec


def find_words(
    options: ExportOptions, model: KerasModel, data: Data | None, notes: list[str]
) -> ImportedTokenizer:
    is_bag = model.bag is not None
    rows = (model.width or 0) if is_bag else model.id_count
    if options.bag and not is_bag:
        raise EdgeclfError(f"{model.name} takes a sequence of ids, not a bag of words: leave out --bag.")
    if model.vectorizer is not None:
        words = _own_words(options, model)
        check_fit(f"The tokenizer in {model.name}", words, rows, is_bag)
    elif options.tokenizer:
        words = read_tokenizer(options.tokenizer, options, rows, is_bag)
        check_training_run(options, model, words)
        if not (data and data.labels):
            check_spare_rows(options, model, words, notes)
        if words.words_of_one_text and not options.ids_only and words.spec.split != "character":
            notes.append(
                f"{words.words_of_one_text:,} words of {options.tokenizer} occur in one training text "
                "only, and are numbered in the order seen. Whoever gets the bundle can read them."
            )
    elif options.ids_only or (data and data.ids):
        words = ImportedTokenizer(TextSpec(split="none"), {})
    else:
        raise EdgeclfError(
            f"{model.name} has no TextVectorization layer. Pass --tokenizer with its Tokenizer or "
            "vocabulary, or --ids-only if your app makes the ids."
        )
    if options.ids_only:
        return replace(
            words,
            spec=TextSpec(split="none", padding=words.spec.padding, truncating=words.spec.truncating),
            vocabulary={},
        )
    if options.cleaning is None:
        return words
    cleaning = read_cleaning(options.cleaning)
    return replace(words, spec=replace(words.spec, cleaning=None if cleaning == Cleaning() else cleaning))


def _own_words(options: ExportOptions, model: KerasModel) -> ImportedTokenizer:
    options.refuse_for(model.name)
    if options.tokenizer:
        raise EdgeclfError(f"{model.name} has its own tokenizer: leave out --tokenizer.")
    if model.length and "pre" in (options.padding, options.truncating):
        raise EdgeclfError(
            f"{model.name} pads and cuts behind by itself: leave out --padding and --truncating."
        )
    words = from_vectorizer(model.vectorizer)
    if not model.standardize:
        return words
    if options.cleaning is None and not options.ids_only:
        raise EdgeclfError(
            f"{model.name} cleans texts with the custom function {model.standardize}, which cannot go into a "
            "bundle. Declare what it does under [export.cleaning] in edgeclf.toml, and pass "
            f"--custom-objects FILE.py:{model.standardize} so that export can check those rules against it."
        )
    return replace(words, spec=replace(words.spec, lower="none", delete=""))
