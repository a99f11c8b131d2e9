"""Explains why the bundle's ids differ from those of training: a missing cleaning rule, or missing words."""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from os.path import commonprefix

from edgeclf.export.preprocess.splitting import single_words
from edgeclf.export.preprocess.trained import UNKNOWN, TrainedPipeline
from edgeclf.runtime.cleaning import Cleaning, Replacement
from edgeclf.runtime.errors import shortened
from edgeclf.runtime.text_spec import TextSpec
from edgeclf.runtime.tokenizer import Tokenizer

_TRIED_TEXTS, _SHOWN_TEXTS, _SHOWN_WORDS = 150, 3, 4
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
        "other characters",
        (r"[^A-Za-z0-9\s]", r"[^A-Za-z\s]", r"[^A-Za-z\x27\s]", r"[^\x00-\x7f]"),
        is_markup=False,
    ),
)


class Differences:
    """Compares training's steps on whole texts with their effect on each of the bundle's words."""

    def __init__(
        self, spec: TextSpec, trained: TrainedPipeline, known: Collection[str], texts: Sequence[str]
    ) -> None:
        """`known` has the bundle's words, and `texts` are those on which its ids differ."""
        self._spec, self._trained, self._known = single_words(spec), trained, known
        self._texts = texts[:_TRIED_TEXTS]
        self._keeps_unknown = spec.unknown_id is not None or spec.ngrams != (1,)
        self.missing_rules: dict[str, Replacement] = {}
        self._cleaning = spec.cleaning or Cleaning()
        at_first = left = self._mismatches(self._cleaning)
        for kind in _KINDS if at_first else ():
            trials = {rule: self._mismatches(self._with(rule, kind)) for rule in self._rules(kind)}
            if left - trials[best := min(trials, key=trials.__getitem__)] > _MIN_GAIN * at_first:
                self.missing_rules[kind.name], left = best, trials[best]
                self._cleaning = self._with(best, kind)
        # An estimate of the wrong or missing words in all the texts that those rules would put right.
        self.words_fixed = (at_first - left) * len(texts) / max(len(self._texts), 1)

    def _rules(self, kind: _Kind) -> list[Replacement]:
        stand_ins = [
            word for word, at in self._trained.index.items() if (at,) == self._trained.effect(kind.example)
        ]
        replacements = [" ", "", *(f" {word} " for word in stand_ins[:1] if kind.example and word.isalnum())]
        return [Replacement(pattern, "", each) for pattern in kind.patterns for each in replacements]

    def _with(self, rule: Replacement, kind: _Kind) -> Cleaning:
        rules = list(self._cleaning.replace)
        markup = sum(each.is_markup and each.name in self.missing_rules and each != kind for each in _KINDS)
        rules.insert(markup if kind.is_markup else len(rules), rule)
        return replace(self._cleaning, replace=tuple(rules))

    def _kept(self, indices: Sequence[int]) -> list[int]:
        return [each for each in indices if self._keeps_unknown or each != UNKNOWN]

    def _effect(self, word: str, with_more_words: bool) -> list[int]:
        """Return the indices that the bundle gives a word, or would give it if it knew every plain word."""
        if not self._spec.has_spaced_words:
            return self._kept([self._trained.index.get(word, UNKNOWN)])
        is_known = word in self._known or (with_more_words and word.isascii() and word.isalpha())
        return self._kept(self._trained.effect(word) if is_known else [UNKNOWN])

    def _tokenizer(self, cleaning: Cleaning | None) -> Tokenizer:
        dictionary = dict.fromkeys(self._known if self._spec.longest_match else (), 0)
        return Tokenizer(replace(self._spec, cleaning=cleaning), dictionary)

    def _mismatches(self, cleaning: Cleaning) -> int:
        """Return how many words differ under these rules, apart from those that more data could add."""
        split, total = self._tokenizer(cleaning).words, 0
        for text in self._texts:
            ours = Counter(index for word in split(text) for index in self._effect(word, True))
            theirs = Counter(self._kept(self._trained.indices(text)))
            total += max((ours - theirs).total(), (theirs - ours).total())
        return total

    def examples(self) -> list[str]:
        """Return a line for each of a few texts, with the first words at which the two differ."""
        split = self._tokenizer(self._spec.cleaning).words
        cleaned = self._tokenizer(self._cleaning).words
        # Where a rule is missing, show the texts that it would change.
        texts = sorted(self._texts, key=lambda text: split(text) == cleaned(text))
        return [self._example(text, split(text)) for text in texts[:_SHOWN_TEXTS]]

    def _example(self, text: str, words: list[str]) -> str:
        theirs = zip(self._trained.words(text), self._trained.indices(text), strict=True)
        their_words = [(word, index) for word, index in theirs if self._kept([index])]
        ours = [(at, index) for at, word in enumerate(words) for index in self._effect(word, False)]
        same = len(commonprefix([[index for _, index in each] for each in (their_words, ours)]))  # noqa: RUF071
        first = ours[same - 1][0] + 1 if same else 0
        shown = [shortened(word, 40) for word in words[first : first + _SHOWN_WORDS]]
        expected = [shortened(word, 40) for word, _ in their_words[same : same + _SHOWN_WORDS]]
        return (
            f"  {shortened(text)!r}: from word {first + 1} on, the bundle reads {shown} "
            f"and training had {expected}"
        )

    def advice(self) -> str:
        """Return what to change."""
        name = self._trained.function.name
        if self.missing_rules:
            pairs = ", ".join(map(_as_toml, self._cleaning.replace))
            return (
                f"A cleaning rule is missing for what {name} does to {' and '.join(self.missing_rules)}. "
                f"Under [export.cleaning] in edgeclf.toml, try:\n  replace = [{pairs}]"
            )
        if not self._spec.has_spaced_words:
            return f"The model reads characters, so only [export.cleaning] can repeat what {name} does."
        if self._spec.longest_match:
            return f"Longest match splits those texts in another way than {name}. More --data may help."
        return (
            "Words that the bundle lacks can come from more --data or from --word-list. If the result for "
            f"a word depends on what is around it, declare that part of {name} under [export.cleaning]."
        )


def _as_toml(rule: Replacement) -> str:
    is_literal = (
        "'" not in rule.pattern + rule.replacement and (rule.pattern + rule.replacement).isprintable()
    )
    quote = "'{}'".format if is_literal else partial(json.dumps, ensure_ascii=False)
    return f"[{quote(rule.pattern)}, {quote(rule.replacement)}]"
