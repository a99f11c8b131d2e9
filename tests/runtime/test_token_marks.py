from dataclasses import replace

import pytest

from edgeclf.runtime.text_spec import TextSpec
from edgeclf.runtime.token_marks import TokenMarker
from tests.helpers.commands import edgeclf

SPEC = TextSpec("unicode", filters="!", length=3)
WORDS = {"a": 3, "b": 4, "c": 5, "a b": 6}


@pytest.mark.parametrize(
    ("settings", "text", "line"),
    [
        ({}, "A x b!", "a [dropped: x] b"),
        ({}, "a x b c x a", "[cut: 1] b c [dropped: x] a"),
        ({"unknown_id": 2, "start_id": 1}, "a x", "[start] a [unknown: x]"),
        (
            {"unknown_id": 2, "start_id": 1, "truncating": "post"},
            "a x b c",
            "[start] a [unknown: x] [cut: 2]",
        ),
        ({"ngrams": (1, 2)}, "a b", "a | b | a b"),
        ({"split": "character", "unknown_id": 1}, "aXb", "a[unknown: x]b"),
    ],
)
def test_unknown_words_and_truncation_are_marked(settings, text, line):
    assert TokenMarker(replace(SPEC, **settings), WORDS).line(text) == line


def test_predict_shows_them_without_control_characters(topics):
    shown = edgeclf("predict", topics.out, "W4, \x1b[2J w7", "--tokens").stdout
    assert shown.split("\t")[2] == "w4 [dropped: \\x1b] [dropped: 2j] w7\n"
