"""Guesses the inflected forms of stems, from English endings and from those that the data shows."""

from collections import Counter
from collections.abc import Iterator, Mapping
from os.path import commonprefix

import numpy as np

Inflection = tuple[str, str]  # the letters that a stem loses, and those that it gains

_DOUBLED = "\0"  # stands for the stem's last letter again, as in "running"
_ENGLISH_ENDINGS = {
    "": f"s es e ed d ing ings y ly ely er ers est 's ' s' e's {_DOUBLED}ed {_DOUBLED}ing {_DOUBLED}er "
    "al als ally ation ations ion ions ment ments ness ful fully ive ity ities able ably ance ence ant ent "
    "ous ously ic ical ize ized ism ate ated ates ating ingly edly",
    "e": "ing ings ingly ation ion ity",
    "i": "y ying y's",
    "y": "ies ied ier iest ily",
}
_ENGLISH = [(lost, gained) for lost, endings in _ENGLISH_ENDINGS.items() for gained in endings.split(" ")]
_MIN_STEMS = 5  # another ending is common if this many stems have it
_MAX_INFLECTIONS, _LONGEST_ENDING = 200, 8
_SHORTEST_ROOT, _TAIL = (
    2,
    2,
)  # the letters that a form shares with its stem, and those that predict its ending


def inflection_of(word: str, stem: str) -> Inflection | None:
    """Return how the stem becomes the word, or None if they are the same or unrelated."""
    shared = len(commonprefix([word, stem]))  # noqa: RUF071 - these are no paths
    lost, gained = stem[shared:], word[shared:]
    if shared < _SHORTEST_ROOT or len(lost) > _TAIL or not 0 < len(gained) <= _LONGEST_ENDING:
        return None
    return lost, _DOUBLED + gained[1:] if not lost and gained[0] == stem[-1] and gained[1:] else gained


class Endings:
    """How often stems take each ending, given their last letters."""

    def __init__(self, stem_of_word: Mapping[str, str]) -> None:
        """Learn from words that are known to be real."""
        seen = [
            (stem[-_TAIL:], found)
            for word, stem in stem_of_word.items()
            if (found := inflection_of(word, stem))
        ]
        self._counts, self._counts_by_tail = Counter(found for _, found in seen), Counter(seen)
        learned = sorted(self._counts, key=lambda each: (-self._counts[each], each))[:_MAX_INFLECTIONS]
        common = (each for each in learned if self._counts[each] >= _MIN_STEMS)
        self._inflections = dict.fromkeys([*_ENGLISH, *common])

    def is_common(self, word: str, stem: str) -> bool:
        """Return whether the word is the stem with a common ending."""
        return inflection_of(word, stem) in self._inflections

    def guesses(self, stem_counts: Mapping[str, int]) -> Iterator[tuple[str, str]]:
        """Yield each stem with each common ending, and that stem. The likeliest words come first."""
        stems, inflections = sorted(stem_counts), list(self._inflections)
        tails = Counter(stem[-_TAIL:] for stem in stems)
        prior = np.array([self._counts[each] + 1 / (1 + at) for at, each in enumerate(inflections)]) / len(
            stems
        )
        rates = {
            tail: (np.array([self._counts_by_tail[tail, each] for each in inflections]) + prior)
            * [tail.endswith(lost) for lost, _ in inflections]
            / (count + 1)
            for tail, count in tails.items()
        }
        # The forms of a frequent stem are likelier, but the data has already shown most of them.
        likelihood = np.array([rates[stem[-_TAIL:]] * (1 + stem_counts[stem]) ** 0.5 for stem in stems])
        for at in np.argsort(-likelihood, axis=None, kind="stable")[: np.count_nonzero(likelihood)]:
            stem, (lost, gained) = stems[at // len(inflections)], inflections[at % len(inflections)]
            yield stem.removesuffix(lost) + gained.replace(_DOUBLED, stem[-1]), stem
