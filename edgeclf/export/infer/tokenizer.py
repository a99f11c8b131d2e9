"""Loads the model's tokenizer, from its TextVectorization layer or from a file."""

from dataclasses import replace

from edgeclf.data import Data
from edgeclf.export.check.pairing import check_training_run, check_unused_rows
from edgeclf.export.options import ExportOptions
from edgeclf.export.preprocess.function import UNREPEATABLE_HASH
from edgeclf.importers.models.keras_model import KerasModel
from edgeclf.importers.tokenizers.cleaning_rules import read_cleaning
from edgeclf.importers.tokenizers.imported import ImportedTokenizer
from edgeclf.importers.tokenizers.tokenizer_files import check_fit, read_tokenizer, splitting
from edgeclf.importers.tokenizers.vectorizers import from_vectorizer
from edgeclf.runtime.cleaning import Cleaning
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.text_spec import TextSpec


def load_tokenizer(
    options: ExportOptions, model: KerasModel, data: Data | None, notes: list[str]
) -> ImportedTokenizer:
    """Return the tokenizer that training used, after checking that it fits the model."""
    is_bag = model.bag is not None
    rows = (model.width or 0) if is_bag else model.id_count
    if options.bag and not is_bag:
        raise EdgeclfError(f"{model.name} is not a bag-of-words model. Leave out --bag.")
    if model.vectorizer is not None:
        imported = _built_in_tokenizer(options, model)
        check_fit(f"The tokenizer in {model.name}", imported, rows, is_bag)
    elif options.tokenizer:
        imported = read_tokenizer(options.tokenizer, options, rows, is_bag)
        check_training_run(options, model, imported)
        if not (data and data.labels):
            check_unused_rows(options, model, imported, notes)
        if imported.singleton_words and not options.ids_only and imported.spec.split != "character":
            notes.append(
                f"{imported.singleton_words:,} words of {options.tokenizer} occur in only one training "
                "text, and are numbered in order of appearance. Anyone who has the bundle can read them."
            )
    elif options.preprocess:
        imported = ImportedTokenizer(splitting(model.name, [], options), {})
    elif options.ids_only or (data and data.ids):
        imported = ImportedTokenizer(TextSpec(split="none"), {})
    else:
        raise EdgeclfError(
            f"{model.name} has no TextVectorization layer. Pass --tokenizer with its Tokenizer or "
            "vocabulary, or --ids-only if your app computes the token ids.\n"
            f"If training hashed its words, pass that function with --preprocess. But {UNREPEATABLE_HASH}"
        )
    if options.ids_only:
        spec = TextSpec(split="none", padding=imported.spec.padding, truncating=imported.spec.truncating)
        return replace(imported, spec=spec, vocabulary={})
    # The rules of a custom standardize function are part of the tokenizer, and not a step before it.
    return _with_cleaning(options, imported) if model.standardize else imported


def with_declared_steps(options: ExportOptions, imported: ImportedTokenizer) -> ImportedTokenizer:
    """Return the tokenizer with the cleaning rules and the longest-match split that the options ask for."""
    if options.ids_only:
        return imported
    imported = _with_cleaning(options, imported)
    if options.split != "longest-match":
        return imported
    if not imported.spec.has_spaced_words:
        raise EdgeclfError(
            "--split longest-match needs a tokenizer that splits words at spaces. Leave it out."
        )
    return replace(imported, spec=replace(imported.spec, longest_match=True))


def _with_cleaning(options: ExportOptions, imported: ImportedTokenizer) -> ImportedTokenizer:
    if options.cleaning is None:
        return imported
    cleaning = read_cleaning(options.cleaning)
    return replace(
        imported, spec=replace(imported.spec, cleaning=None if cleaning == Cleaning() else cleaning)
    )


def _built_in_tokenizer(options: ExportOptions, model: KerasModel) -> ImportedTokenizer:
    """Return the tokenizer of the model's TextVectorization layer. Reject options that contradict it."""
    options.refuse_for(model.name)
    if options.tokenizer:
        raise EdgeclfError(f"{model.name} has its own tokenizer. Leave out --tokenizer.")
    if model.length and "pre" in (options.padding, options.truncating):
        raise EdgeclfError(
            f"{model.name} always pads and truncates at the end. Leave out --padding and --truncating."
        )
    imported = from_vectorizer(model.vectorizer)
    if not model.standardize:
        return imported
    if options.cleaning is None and not options.ids_only:
        raise EdgeclfError(
            f"{model.name} cleans texts with the custom function {model.standardize}, which cannot go into a "
            "bundle. Declare what it does under [export.cleaning] in edgeclf.toml, and pass "
            f"--custom-objects FILE.py:{model.standardize} so that export can check those rules against it."
        )
    return replace(imported, spec=replace(imported.spec, lower="none", delete=""))
