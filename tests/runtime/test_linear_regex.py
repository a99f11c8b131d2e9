import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeclf import EdgeclfError
from edgeclf.runtime.linear_regex import MAX_MATCHED_SLOWLY, LinearSubstitution
from edgeclf.runtime.memoized_matcher import MemoizedMatcher
from edgeclf.runtime.regex_tree import parse

CHARACTER = st.sampled_from(["a", "b", "A", ".", "[ab]", "[^a]", r"\w", r"\s"])
ANCHOR = st.sampled_from(["", "", r"\b", "^", "$"])
REPEAT = st.sampled_from(["*", "+", "?", "*?", "+?", "??", "{2}", "{1,3}", "{0,2}?", "{2,}"])
# Each of these patterns matches at least one character, which the body of a repeat in a rule must.
PATTERNS = st.recursive(
    CHARACTER,
    lambda inner: st.one_of(
        st.builds("{}{}{}".format, inner, ANCHOR, inner),
        st.builds("(?:{}|{})".format, inner, inner),
        st.builds("({})".format, inner),
        st.builds("(?i:{})".format, inner),
        st.builds("(?:{}){}{}".format, inner, REPEAT, inner),
        st.builds("{}(?:{}){}".format, inner, inner, REPEAT),
    ),
    max_leaves=6,
)


@settings(max_examples=500)
@given(PATTERNS, st.just("") | REPEAT, st.lists(st.text("aabA \n", max_size=8), min_size=5, max_size=5))
def test_the_memoized_matcher_replaces_what_re_does(body, repeat, texts):
    pattern, replacement = f"({body}){repeat}", r"<\1\\>"
    matcher = MemoizedMatcher(parse(pattern), replacement)
    assert list(map(matcher.substitute, texts)) == [re.sub(pattern, replacement, text) for text in texts]


# With re alone, the quickest of these takes minutes and the slowest never ends.
HARD = r"""
from edgeclf.importers.tokenizers.cleaning_rules import read_cleaning

for pattern, text, left in [
    (r"(\w+\s?)+:", "so many words " * 9000 + "! to:", "so many words " * 9000 + "! "),
    (r"(a|aa)+b", "b" + "a" * 99, "b" + "a" * 99),
    (r"\S+@\S+", "a" * 600_000 + " me@here", "a" * 600_000 + " "),
    (r"<.*?>", "<b>" + "<" * 600_000, "<" * 600_000),
    (r"\s+$", " " * 600_000 + "a ", " " * 600_000 + "a"),
    (r"\w*\d\w*x", "x " + "1" * 9000, "x " + "1" * 9000),
]:
    assert read_cleaning({"replace": [[pattern, ""]]}).compiled()(text) == left, pattern
"""


@pytest.mark.slow
def test_patterns_that_backtrack_still_end():
    subprocess.run([sys.executable, "-c", HARD], check=True, timeout=120)


def test_only_a_huge_text_that_needs_the_slow_matcher_is_refused():
    substitute = LinearSubstitution(r"\S+@\S+", "")
    assert substitute("a@b " * MAX_MATCHED_SLOWLY) == " " * MAX_MATCHED_SLOWLY
    with pytest.raises(EdgeclfError, match="limit is 1,000,000"):
        substitute("a" * MAX_MATCHED_SLOWLY + " @")
