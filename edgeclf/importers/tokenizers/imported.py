"""What every kind of tokenizer is read into."""

from dataclasses import dataclass
from typing import Any

from edgeclf.importers.bag import Bag
from edgeclf.importers.tokenizers.training_run import TrainingRun
from edgeclf.runtime.tokenizer import TextSpec


@dataclass(frozen=True)
class ImportedTokenizer:
    spec: TextSpec
    vocabulary: dict[str, int]
    bag: Bag | None = None  # where the tokenizer records how it makes one
    first_id: int = 0  # for a bag: the id of its column 0
    idf: list[float] | None = None  # for a bag, should it be Tokenizer's TF-IDF
    fixes_sides: bool = False  # a TextVectorization pads and cuts behind
    length: int | None = None  # where the tokenizer records it
    labels: list[str] | None = None  # only `edgeclf train` records them
    training_run: TrainingRun | None = None  # where they were read from its text.json
    seen_words: frozenset[str] = frozenset()  # all of a Tokenizer's, also beyond num_words
    words_of_one_text: int = 0  # in the vocabulary, where the tokenizer has counted texts
    # What it takes to run Keras's own Tokenizer or TextVectorization, where the file holds one.
    tokenizer_settings: dict[str, Any] | None = None
    vectorizer_settings: dict[str, Any] | None = None
