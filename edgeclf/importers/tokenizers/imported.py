"""The common form of every kind of tokenizer after import."""

from dataclasses import dataclass
from typing import Any

from edgeclf.importers.bag import Bag
from edgeclf.importers.tokenizers.training_run import TrainingRun
from edgeclf.runtime.text_spec import TextSpec


@dataclass(frozen=True)
class ImportedTokenizer:
    """A tokenizer's text settings and vocabulary, and whatever else its source records."""

    spec: TextSpec
    vocabulary: dict[str, int]
    bag: Bag | None = None  # set if the tokenizer records how it builds a bag of words
    first_id: int = 0  # the token id of a bag of words' first feature
    idf: list[float] | None = None  # a Keras Tokenizer's IDF weights, for --bag tfidf
    has_known_sides: bool = False  # whether the padding and truncation sides in `spec` are known
    length: int | None = None  # the sequence length, if the tokenizer records it
    labels: list[str] | None = None  # only `edgeclf train` records label names
    training_run: TrainingRun | None = None  # set if the source is the text.json of `edgeclf train`
    seen_words: frozenset[str] = frozenset()  # every word of a Keras Tokenizer, even beyond num_words
    singleton_words: int = 0  # how many vocabulary words occur in just one training text, if recorded
    # The settings to rebuild training's own Tokenizer, TextVectorization or CountVectorizer, if there is one.
    tokenizer_settings: dict[str, Any] | None = None
    vectorizer_settings: dict[str, Any] | None = None
    scikit_learn_settings: dict[str, Any] | None = None
