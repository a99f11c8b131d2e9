import re

import pytest
import re2
from hypothesis import example, given
from hypothesis import strategies as st

from edgeclf import EdgeclfError
from edgeclf.importers.tokenizers.cleaning_rules import read_cleaning

RULES = [
    [r"<br\s*/?>", " "],
    [r"[^\w\s]", ""],
    [r"https?://\S+|@\w{2,}", "link"],
    [r"(\d)[.,](\d+?)", r"\2\\\1"],
    [r"(?i)é(?-i:a)|[\W_]+", "-"],
    [r"^\s*|\Aa.\Z", ""],
    [r"a*?|b", ""],
    [r"(?i:(a|)(|b)?)_*\d{0,2}?", ""],
    [r"(?P<x>[a-c\u00e9\]]){2}[^b]", r"\1"],
]


@pytest.mark.parametrize("rule", RULES)
@given(
    st.lists(st.sampled_from([*"aAbéÉ猫_1٣.,] \n\xa0\x1c@", "<br />", "http://"]), max_size=12).map("".join)
)
@example(text="aa")
def test_re2_reads_the_bundles_pattern_as_python_reads_the_users(rule, text):
    cleaning = read_cleaning({"replace": [rule]})
    (stored,) = cleaning.replace
    assert cleaning.compiled()(text) == re.sub(*rule, text) == re2.sub(stored.re2, stored.replacement, text)


@pytest.mark.parametrize(
    "pattern",
    [
        f"[[:{name}:]]"
        for name in [
            "alnum",
            "alpha",
            "ascii",
            "blank",
            "cntrl",
            "digit",
            "graph",
            "lower",
            "print",
            "punct",
            "space",
            "upper",
            "word",
            "xdigit",
        ]
    ]
    + [r"[^[:alpha:][:space:]é]+", r"\[[[:digit:]_-]\]"],
)
def test_posix_classes_mean_what_they_do_in_tensorflow(pattern):
    text = "".join(map(chr, range(256))) + "[7] [-] [:]"
    cleaning = read_cleaning({"replace": [[pattern, "<>"]]})
    assert (
        cleaning.compiled()(text)
        == re2.sub(pattern, "<>", text)
        == re2.sub(cleaning.replace[0].re2, "<>", text)
    )


def test_the_rules_apply_in_order(tmp_path):
    (tmp_path / "stop.txt").write_text("the\r\nand\n")
    rules = {"stop-words": tmp_path / "stop.txt", "replace": [["[0-9]+", " the "], ["é", "e"]], "lower": True}
    assert read_cleaning(rules).compiled()("The CAFÉ42and  the,") == "cafe the,"
    assert read_cleaning({"lower": "ascii"}).compiled()("CAFÉ") == "cafÉ"


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"replace": [["a(?=b)", ""]]}, "look-around"),
        ({"replace": [[r"(a)\1", ""]]}, "back-references"),
        ({"replace": [["a{2000}", ""]]}, "1000 times"),
        ({"replace": [["a*", "b"]]}, "empty text"),
        ({"replace": [["(a", ""]]}, "unterminated"),
        ({"replace": [["a", r"\1"]]}, "group"),
        ({"replace": [["a", r"\g<0>"]]}, "escape only"),
        ({"replace": ["ab", "c"]}, "list of pairs"),
        ({"replace": [["[:punct:]", ""]]}, "inside brackets"),
        ({"replace": [["[[:vowel:]]", ""]]}, "not one of the classes"),
        ({"replace": [["(a*)+b", ""]]}, "repeats a group"),
        ({"replace": [["(a{1000}){1000}", ""]]}, "too long"),
        ({"lower": "yes"}, "true, false"),
        ({"stem": True}, "no rule 'stem'"),
    ],
)
def test_a_bad_rule_is_named(rules, message):
    with pytest.raises(EdgeclfError, match=message):
        read_cleaning(rules)
