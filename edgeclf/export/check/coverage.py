"""How much of the data the vocabulary knows, and the signs of a text step that export was not told of.

A vocabulary holds the most frequent words of its training texts. So if a word is more frequent in the data
than half the vocabulary and is still missing, training either dropped it or changed it. It was changed if its
stem or its parts are in the vocabulary instead.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from statistics import median_low

import numpy as np

from edgeclf.export.check.stems import Stems, is_segmented
from edgeclf.importers.tokenizers.imported import ImportedTokenizer
from edgeclf.reports.export_record import Coverage
from edgeclf.runtime.arrays import Array
from edgeclf.runtime.errors import shortened
from edgeclf.runtime.tokenizer import Tokenizer

_FEWEST_TEXTS, _MOST_FREQUENT = 5, 1000  # for a word to count as frequent
# Some stop words look like another word with an ending. So the missing words must be most of their kind, at
# least this many, and this share of all the words in the data.
_OF_ONE_KIND, _OF_ALL_KINDS, _SHARE_OF_WORDS = (0.75, 5), (0.5, 3), 0.01
_SHORTEST_RUN, _SHARE_OF_RUNS = 3, 0.05  # in known words, and as a share of all the words in the data
_EXAMPLES = 6


class WordCounts:
    def __init__(self, texts: Sequence[str], whole_ids: Sequence[Array], words: ImportedTokenizer) -> None:
        self._texts, self._words, spec = texts, words, words.spec
        self._has_single_words = 1 in spec.ngrams and spec.split != "character"
        self._uses: Counter[str] = Counter()
        self._texts_with: Counter[str] = Counter()
        for found in map(Tokenizer(replace(spec, ngrams=(min(spec.ngrams),)), {}).words, texts):
            self._uses.update(found)
            self._texts_with.update(set(found))
        self._empty = rows_without_known_word(whole_ids, words)

    @property
    def coverage(self) -> Coverage:
        unknown = sum(count for word, count in self._uses.items() if word not in self._words.vocabulary)
        return Coverage(100 * unknown / max(self._uses.total(), 1), 100 * len(self._empty) / len(self._texts))

    def undeclared_step(self, strict: bool) -> str | None:
        """Describe the evidence that training changed its texts, if there is any.

        `strict` is for a model that is known to clean its texts: missing words then count without a stem.
        """
        empty = [self._texts[row] for row in self._empty if self._texts[row].strip()]
        if 2 * len(empty) > (total := sum(bool(text.strip()) for text in self._texts)):
            examples = ", ".join(repr(shortened(text, 40)) for text in empty[:3])
            return f"{len(empty):,} of the {total:,} texts have no known word, such as {examples}."
        if not self._has_single_words:
            return None
        known = self._words.seen_words or self._words.vocabulary.keys()
        frequent = self._frequent_words()
        if changed := self._changed_words(frequent, known):
            examples = ", ".join(f"{word!r} (it has {instead!r})" for word, instead in changed[:_EXAMPLES])
            return f"The tokenizer lacks frequent words though it has their stems or parts: {examples}."
        if not strict:
            return None
        # Each such word may be rare, but the function must have removed a character that no known word has.
        alphabet = set("".join(known))
        missing = [word for word in frequent if word not in known]
        missing += [word for word, _ in self._uses.most_common() if not alphabet.issuperset(word)]
        if self._is_large_share(set(missing)):
            examples = ", ".join(
                repr(shortened(word, 40)) for word in list(dict.fromkeys(missing))[:_EXAMPLES]
            )
            return f"The tokenizer lacks frequent words: {examples}."
        return None

    def _frequent_words(self) -> list[str]:
        counts = [self._uses[word] for word in self._words.vocabulary if " " not in word]
        typical = median_low(counts or [0])
        ranked = [word for word, count in self._uses.most_common() if count >= typical]
        return [word for word in ranked if self._texts_with[word] >= _FEWEST_TEXTS][:_MOST_FREQUENT]

    def _is_large_share(self, words: Collection[str]) -> bool:
        return sum(self._uses[word] for word in words) >= _SHARE_OF_WORDS * self._uses.total() > 0

    def _runs_of_words(self, stems: Stems, known: Collection[str]) -> list[tuple[str, str]]:
        """Where a segmenter cut the training texts, hardly any uncut run of words is frequent."""
        unknown = [word for word, _ in self._uses.most_common() if word not in known and is_segmented(word)]
        runs = {word: parts for word in unknown if len(parts := stems.segments(word)) >= _SHORTEST_RUN}
        if sum(self._uses[word] for word in runs) < _SHARE_OF_RUNS * self._uses.total():
            return []
        return [(shortened(word, 40), shortened(" ".join(parts), 40)) for word, parts in runs.items()]

    def _changed_words(self, frequent: list[str], known: Collection[str]) -> list[tuple[str, str]]:
        stems = Stems(known)
        if runs := self._runs_of_words(stems, known):
            return runs
        changes = {word: change for word in frequent if (change := stems.change_of(word))}
        by_kind = defaultdict(list)
        for word, (kind, _) in changes.items():
            by_kind[kind].append(word)
        flagged = set()
        for group, (share, count) in [
            *((each, _OF_ONE_KIND) for each in by_kind.values()),
            ([*changes], _OF_ALL_KINDS),
        ]:
            missing = [word for word in group if word not in known]
            if len(missing) >= share * len(group) and len({changes[word][1] for word in missing}) >= count:
                flagged.update(missing)
        ranked = sorted(flagged, key=lambda word: (-self._uses[word], word))
        return (
            [(shortened(word, 40), changes[word][1]) for word in ranked]
            if self._is_large_share(ranked)
            else []
        )


def rows_without_known_word(whole_ids: Sequence[Array], words: ImportedTokenizer) -> list[int]:
    reserved = [0, words.spec.unknown_id or 0, words.spec.start_id or 0]
    return [row for row, ids in enumerate(whole_ids) if np.isin(ids, reserved, kind="sort").all()]
