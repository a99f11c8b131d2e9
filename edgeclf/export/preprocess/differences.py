"""Explains why the bundle's ids differ from those of training: a missing cleaning rule, or missing words."""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from os.path import commonprefix

from edgeclf.export.preprocess.splitting import MARK, Splitting, count_mismatches, word_splitter
from edgeclf.export.preprocess.trained import UNKNOWN, TrainedPipeline
from edgeclf.runtime.cleaning import Cleaning, Replacement
from edgeclf.runtime.errors import shortened

_TRIED_TEXTS, _SHOWN_TEXTS, _SHOWN_WORDS = 100, 3, 4
_MIN_GAIN = 0.05  # a rule is suggested if it removes this share of the differences


@dataclass(frozen=True)
class _Kind:
    """A kind of cleaning rule that functions often have."""

    name: str
    patterns: tuple[str, ...]
    example: str = ""  # shows what the function puts in the place of a match
    is_markup: bool = True  # its rule must come before those that remove its punctuation


_KINDS = (
    _Kind("HTML tags", ("<[^>]*>",)),
    _Kind("HTML entities", (r"&#?\w+;",)),
    _Kind("URLs", (r"https?://\S+|www\.\S+", r"http\S+"), "http://example.com/a"),
    _Kind("e-mail addresses", (r"\S+@\S+",), "name@example.com"),
    _Kind("mentions", (r"@\w+",), "@name"),
    _Kind("hashtags", (r"#\w+",), "#name"),
    _Kind("digits", (r"\d+", r"\w*\d\w*"), "12345", is_markup=False),
    _Kind("punctuation", (r"[^\w\s]", "[!-/:-@\\x5b-`{-~]", r"\x27"), is_markup=False),
    _Kind(
        "characters other than letters",
        (r"[^A-Za-z0-9\s]", r"[^A-Za-z\s]", r"[^A-Za-z\x27\s]", r"[^\x00-\x7f]"),
        is_markup=False,
    ),
)


class Differences:
    """Compares training's steps on whole texts with their effect on each of the bundle's words."""

    def __init__(
        self, splitting: Splitting, trained: TrainedPipeline, known: Mapping[str, Collection[str]]
    ) -> None:
        """`known` has each text whose ids differ, with the words that the bundle had for reading it."""
        self._splitting, self._trained, self._known = splitting, trained, known
        self._spec, self._texts = splitting.plain, list(known)[:_TRIED_TEXTS]
        self._keeps_unknown = self._spec.unknown_id is not None or self._spec.ngrams != (1,)
        self._in_training = {text: self._kept(trained.indices(text)) for text in self._texts}
        self._found: dict[_Kind, Replacement] = {}
        at_first = left = self._mismatches(self._found)
        while left and len(self._found) < len(_KINDS):
            rules = [(kind, rule) for kind in _KINDS if kind not in self._found for rule in self._rules(kind)]
            trials = {(kind, rule): self._mismatches(self._found | {kind: rule}) for kind, rule in rules}
            (kind, rule), fewest = min(trials.items(), key=lambda each: each[1])
            if left - fewest <= _MIN_GAIN * at_first:
                break
            self._found[kind], left = rule, fewest
        # An estimate of the wrong or missing words in all the texts that those rules would put right.
        self.words_fixed = (at_first - left) * len(known) / len(self._texts)

    def _rules(self, kind: _Kind) -> list[Replacement]:
        stand_ins = [
            word for word, at in self._trained.index.items() if (at,) == self._trained.effect(kind.example)
        ]
        replacements = [" ", "", *(f" {word} " for word in stand_ins[:1] if kind.example and word.isalnum())]
        return [Replacement(pattern, "", each) for pattern in kind.patterns for each in replacements]

    def _cleaning(self, found: Mapping[_Kind, Replacement]) -> Cleaning:
        """Return the declared rules, with the found ones for markup before them and the others after."""
        declared = self._spec.cleaning or Cleaning()
        before, after = (
            [found[kind] for kind in _KINDS if kind in found and kind.is_markup == each]
            for each in (True, False)
        )
        return replace(declared, replace=(*before, *declared.replace, *after))

    def _splitter(self, found: Mapping[_Kind, Replacement]) -> Callable[[str], list[str]]:
        plain = replace(self._spec, cleaning=self._cleaning(found))
        return word_splitter(replace(self._splitting, plain=plain).spec, self._trained.index)

    def _kept(self, indices: Sequence[int]) -> list[int]:
        return [each for each in indices if self._keeps_unknown or each != UNKNOWN]

    def _effect(self, word: str, is_known: bool) -> list[int]:
        if not self._spec.has_spaced_words:
            return self._kept([self._trained.index.get(word, UNKNOWN)])
        return self._kept(self._trained.effect(word) if is_known else [UNKNOWN])

    def _mismatches(self, found: Mapping[_Kind, Replacement]) -> int:
        """Return how many words differ with these rules, apart from plain ones that more data could add."""
        split, total = self._splitter(found), 0
        for text in self._texts:
            effects = (
                self._effect(word, word in self._known[text] or _is_plain(word)) for word in split(text)
            )
            total += count_mismatches(chain(*effects), self._in_training[text])
        return total

    def examples(self) -> list[str]:
        """Return a line for each of a few texts, starting with those that a missing rule would change."""
        split, cleaned = self._splitter({}), self._splitter(self._found)
        texts = sorted(self._texts, key=lambda text: (split(text) == cleaned(text), len(text)))
        return list(islice(filter(None, (self._example(text, split(text)) for text in texts)), _SHOWN_TEXTS))

    def _example(self, text: str, words: list[str]) -> str | None:
        """Return a line with the words at which the ids start to differ, and what each side makes of them."""
        theirs, known = self._in_training[text], self._known[text]
        # If a rule is missing, show its effect, and not that of a word which more data could add.
        effects = [
            self._effect(word, word in known or bool(self._found and _is_plain(word))) for word in words
        ]
        ours = [(at, index) for at, effect in enumerate(effects) for index in effect]
        same = len(commonprefix([theirs, [index for _, index in ours]]))  # noqa: RUF071 - these are no paths
        if same == len(theirs) == len(ours):
            return None
        # Skip the words that rightly give no id.
        start, end = (
            ours[same - 1][0] + 1 if same else 0,
            ours[same][0] if same < len(ours) else len(words) - 1,
        )
        first = next((at for at in range(start, end) if self._effect(words[at], True)), max(end, 0))
        shown = [
            [self._trained.spelling.get(index, index) for index in indices[same : same + _SHOWN_WORDS]]
            for indices in ([index for _, index in ours], theirs)
        ]
        place = shortened(self._spec.word_separator.join(words[first : first + _SHOWN_WORDS]), 50)
        sides = f"the bundle gives {shown[0]} and training gave {shown[1]}"
        return f"  {shortened(text, 60)!r}: at {place!r}, {sides}"

    def advice(self) -> str:
        """Return what to change."""
        name = self._trained.function.name
        if self._found:
            pairs = ", ".join(map(_as_toml, self._cleaning(self._found).replace))
            kinds = ", ".join(kind.name for kind in _KINDS if kind in self._found)
            return (
                f"Cleaning rules are missing for what {name} does to these: {kinds}. "
                f"Under [export.cleaning] in edgeclf.toml, try:\n  replace = [{pairs}]"
            )
        if not self._spec.has_spaced_words:
            return f"The model reads characters, so only [export.cleaning] can repeat what {name} does."
        if self._spec.longest_match:
            return f"Longest match splits those texts differently from {name}. More --data may help."
        return (
            "Words that the bundle lacks can come from more --data or from --word-list. If the result for "
            f"a word depends on what is around it, declare that part of {name} under [export.cleaning]."
        )


def _is_plain(word: str) -> bool:
    return word.isascii() and word.rstrip(MARK).isalpha()


def _as_toml(rule: Replacement) -> str:
    is_literal = (
        "'" not in rule.pattern + rule.replacement and (rule.pattern + rule.replacement).isprintable()
    )
    quote = "'{}'".format if is_literal else partial(json.dumps, ensure_ascii=False)
    return f"[{quote(rule.pattern)}, {quote(rule.replacement)}]"
