"""The stages that a text passes before it is split: the steps of `runtime.normalization`, in C."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from itertools import accumulate
from unicodedata import combining, decomposition

import numpy as np

from edgeclf.runtime.arrays import Array
from edgeclf.runtime.cleaning import Case, Replacement
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.runtime.normalization import RUN_OF_SPACES, strip_accents
from edgeclf.runtime.segmenter import UNSPACED, dictionary_of
from edgeclf.runtime.text_spec import Accents, TextSpec
from edgeclf.writers.c.automaton import build_automaton
from edgeclf.writers.c.character_classes import (
    all_characters,
    case_table,
    class_table,
    matched_by,
    small_letters,
)
from edgeclf.writers.c.program import declaration, smallest_unsigned
from edgeclf.writers.c.templates import template
from edgeclf.writers.c.tokenizer_tables import needs_final_sigma

_QUEUE = 8  # the characters that a rule with unbounded lookahead keeps; it reads any others twice
# The stack grows with the rules. And in the worst case, each rule that reads twice doubles the time.
MAX_RULES, MAX_UNBOUNDED_RULES = 100, 8


def _refusal(problem: str) -> EdgeclfError:
    return EdgeclfError(f"--format c cannot {problem}. Change the rules, or leave c out of --format.")


def _code_points(characters: Iterable[str]) -> Array:
    return np.array(list(map(ord, characters)), np.uint32)


def text_stages(spec: TextSpec, vocabulary: Mapping[str, int]) -> str:
    """Return the C of the stages, or nothing if none is needed. Raise EdgeclfError for an unfit rule."""
    lowers_first = spec.normalizes or needs_final_sigma(spec, vocabulary)
    dictionary = tuple(dictionary_of(spec, vocabulary)) if spec.longest_match else ()
    return _stages(spec, spec.lower if lowers_first else "none", dictionary)


@lru_cache(maxsize=1)
def _stages(spec: TextSpec, lower: Case, dictionary: tuple[str, ...]) -> str:
    chain = _Chain()
    if cleaning := spec.cleaning:
        if len(cleaning.replace) > MAX_RULES:
            raise _refusal(f"apply more than {MAX_RULES} cleaning rules")
        chain.add_lower(cleaning.lower)
        for rule in cleaning.replace:
            chain.add_rule(rule)
        if cleaning.stop_words:
            whitespace = class_table(matched_by(re.compile(r"\s")))
            chain.add("stop_words", whitespace=whitespace, **_trie(cleaning.stop_words))
    chain.add_lower(lower)
    if spec.accents != "keep":
        chain.add("accents", ascii_only=int(spec.accents == "ascii"), **_decompositions(spec.accents))
    if spec.collapse_spaces:
        chain.add_rule(Replacement(RUN_OF_SPACES, "", " "))
    if spec.longest_match:
        chain.add(
            "longest_match", unspaced=class_table(matched_by(re.compile(UNSPACED))), **_trie(dictionary)
        )
    macros = f"#define LAST_STAGE {chain.last}\n#define NEXT_CLEANED next_of_{chain.last}\n"
    return "\n".join([*chain.parts, macros]) if chain.parts else ""


class _Chain:
    def __init__(self) -> None:
        self.parts: list[str] = []
        self.last = "utf8_text"
        self._unbounded: list[str] = []
        self._tables: dict[tuple[str, bytes], str] = {}

    def add(self, kind: str, **values: "int | Array") -> None:
        """Append the stage of the template `kind`. Each array becomes a table, and equal ones are shared."""
        stage, filled = f"{kind}{len(self.parts)}", dict[str, object](values)
        for name, table in values.items():
            if isinstance(table, np.ndarray):
                if (key := (table.dtype.name, table.tobytes())) not in self._tables:
                    self._tables[key] = f"{name}_of_{stage}"
                    self.parts.append(declaration(self._tables[key], table))
                filled[name] = self._tables[key]
        self.parts.append(template(f"{kind}.c", stage=stage, source=self.last, **filled))
        self.last = stage

    def add_lower(self, case: Case) -> None:
        if case == "ascii":
            self.add("ascii_lower")
        elif case == "unicode":
            capitals = np.array(list(small_letters()), np.uint32)
            small = _code_points(each[0] for each in small_letters().values())
            self.add("unicode_lower", case_classes=case_table(), capitals=capitals, small_letters=small)

    def add_rule(self, rule: Replacement) -> None:
        pieces = rule.replacement.split("\\\\")
        try:
            if any("\\" in piece for piece in pieces):
                raise ValueError("its replacement refers to a group")
            automaton = build_automaton(rule.pattern)
        except ValueError as error:
            raise _refusal(f"apply the cleaning pattern {rule.pattern}, because {error}") from None
        if (lookahead := automaton.lookahead) is None:
            self._unbounded.append(rule.pattern)
            if len(self._unbounded) > MAX_UNBOUNDED_RULES:
                raise _refusal(
                    f"apply more than {MAX_UNBOUNDED_RULES} cleaning patterns that can fail after a repeat: "
                    + "  ".join(self._unbounded)
                )
        (states, class_count), replacement = automaton.transitions.shape, _code_points("\\".join(pieces))
        self.add(
            "replace",
            classes=class_table(automaton.classes),
            class_count=class_count,
            transitions=automaton.transitions,
            accepting=automaton.accepting.astype(np.uint8),
            words=-(-states // 32),
            queue=lookahead or _QUEUE,
            replacement=replacement,
            replacement_size=len(replacement),
        )


def _trie(words: Iterable[str]) -> dict[str, Array]:
    """Return the tables that `child_in` in the C walks."""
    words = set(words)
    prefixes = {word[:size] for word in words for size in range(1, len(word) + 1)}
    # In this order, the children of each node are consecutive and sorted.
    nodes = ["", *sorted(prefixes, key=lambda each: (len(each), each))]
    children = Counter(node[:-1] for node in prefixes)
    return {
        "edges": _code_points(node[-1] for node in nodes[1:]),
        "first_edges": smallest_unsigned(list(accumulate((children[node] for node in nodes), initial=0))),
        "is_word": np.array([node in words for node in nodes], np.uint8),
    }


@cache
def _decompositions(accents: Accents) -> dict[str, Array]:
    """Return the tables of `templates/accents.c`, which needs none for Hangul or to keep ASCII."""
    changed = (each for each in all_characters() if decomposition(each) or combining(each))
    changed = (each for each in changed if not "\uac00" <= each <= "\ud7a3")
    stripped = {each: strip_accents(accents, each) for each in changed}
    stripped = {each: result for each, result in stripped.items() if result or accents == "unicode"}
    return {
        "composed": _code_points(stripped),
        "starts": smallest_unsigned(list(accumulate(map(len, stripped.values()), initial=0))),
        "decomposed": smallest_unsigned(list(map(ord, "".join(stripped.values())))),
    }
