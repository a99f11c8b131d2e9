"""What every kind of tokenizer is read into."""

from dataclasses import dataclass

from edgeclf.importers.bag import Bag
from edgeclf.runtime.tokenizer import TextSpec


@dataclass(frozen=True)
class Words:
    spec: TextSpec
    vocabulary: dict[str, int]
    bag: Bag | None = None  # where the tokenizer records how it makes one
    first_id: int = 0  # for a bag: the id of its column 0
    idf: list[float] | None = None  # for a bag, should it be Tokenizer's TF-IDF
    fixes_sides: bool = False  # a TextVectorization pads and cuts behind
    length: int | None = None  # where the tokenizer records it
    labels: list[str] | None = None  # only `edgeclf train` records them
