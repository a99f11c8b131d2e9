"""The stages that a text passes before it is split: cleaning rules, and lower-casing in context."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate

import numpy as np

from edgeclf.runtime.arrays import Array
from edgeclf.runtime.cleaning import Cleaning, Replacement
from edgeclf.runtime.errors import EdgeclfError
from edgeclf.writers.c.automaton import build_automaton
from edgeclf.writers.c.character_classes import case_table, class_table, matched_by, small_letters
from edgeclf.writers.c.program import declaration, smallest_unsigned
from edgeclf.writers.c.templates import template

_QUEUE = 8  # the characters that a rule with unbounded lookahead keeps; it reads any others twice
# The stack grows with the rules. And in the worst case, each rule that reads twice doubles the time.
MAX_RULES, MAX_UNBOUNDED_RULES = 100, 8


def _refusal(problem: str) -> EdgeclfError:
    return EdgeclfError(f"--format c cannot {problem}. Change the rules, or leave c out of --format.")


def _code_points(characters: Iterable[str]) -> Array:
    return np.array(list(map(ord, characters)), np.uint32)


@lru_cache(maxsize=1)
def text_stages(cleaning: Cleaning | None, lower_with_context: bool) -> str:
    """Return the C of the stages, or nothing if none is needed. Raise EdgeclfError for an unfit rule."""
    chain = _Chain()
    if cleaning:
        if len(cleaning.replace) > MAX_RULES:
            raise _refusal(f"apply more than {MAX_RULES} cleaning rules")
        if cleaning.lower == "unicode":
            chain.add_unicode_lower()
        elif cleaning.lower == "ascii":
            chain.add("ascii_lower")
        for rule in cleaning.replace:
            chain.add_rule(rule)
        if cleaning.stop_words:
            chain.add_stop_words(cleaning.stop_words)
    if lower_with_context:
        chain.add_unicode_lower()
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

    def add_unicode_lower(self) -> None:
        capitals, small = (
            np.array(list(small_letters()), np.uint32),
            (each[0] for each in small_letters().values()),
        )
        self.add(
            "unicode_lower", case_classes=case_table(), capitals=capitals, small_letters=_code_points(small)
        )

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

    def add_stop_words(self, words: Iterable[str]) -> None:
        # In this order, the children of each node are consecutive and sorted.
        words = set(words)
        nodes = sorted(
            {word[:size] for word in words for size in range(len(word) + 1)},
            key=lambda each: (len(each), each),
        )
        children = dict.fromkeys(nodes, 0)
        for node in nodes[1:]:
            children[node[:-1]] += 1
        self.add(
            "stop_words",
            whitespace=class_table(matched_by(re.compile(r"\s"))),
            edges=_code_points(node[-1] for node in nodes[1:]),
            first_edges=smallest_unsigned(list(accumulate(children.values(), initial=0))),
            is_word=np.array([node in words for node in nodes], np.uint8),
        )
