"""Compares the C tokenizer and its cleaning rules with Python's, on seeded random settings and texts."""

import os
import random
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from edgeclf import EdgeclfError
from edgeclf.importers.tokenizers.cleaning_rules import read_cleaning
from edgeclf.runtime.c_backend import CBackend
from edgeclf.runtime.c_compiler import load_uncached
from edgeclf.runtime.normalization import strip_accents
from edgeclf.runtime.text_spec import MAX_LENGTH, TextSpec
from edgeclf.runtime.tokenizer import Tokenizer, to_utf8
from edgeclf.writers.c.character_classes import all_characters, small_letters
from edgeclf.writers.c.text_stages import text_stages
from tests.helpers import c_builds
from tests.helpers.texts import PIECES

SEEDS = int(os.environ.get("EDGECLF_C_SEEDS", 12))
FUZZ_SECONDS = os.environ.get("EDGECLF_FUZZ_SECONDS")  # by default, a fixed number of seeded runs
USUAL_RULES = {
    "lower": True,
    "replace": [
        [r"<br\s*/?>", " "],
        [r"http\S+", ""],
        [r"\S+@\S+", "\\\\ é"],
        [r"[^a-zσς\\ ]", " "],
        ["  +", " "],
    ],
    "stop_words": ["the", "a", "then", "σς"],
}
MORE_PIECES = ["<br />", "<br" + " " * 20, ">", "http", "@", "then", "\ud800", "ΑΣ", "'Σ", "x" * 40, "::"]


@pytest.fixture(autouse=True)
def plain_build(monkeypatch):
    """The tokenizer has no vector forms, and compiles faster without their headers."""
    monkeypatch.setenv("CC", "cc -DEDGECLF_PLAIN -std=c99 " + " ".join(c_builds.STRICT))


def random_texts(choose, pieces, count, longest):
    return ["".join(choose.choices(pieces, k=choose.randint(0, longest))) for _ in range(count)]


def random_spec(choose):
    split = choose.choice(["separator", "separator", "whitespace", "character"])
    spec = TextSpec(
        lower=choose.choice(["none", "ascii", "unicode", "unicode"]),
        delete="".join(choose.sample("!'’-_A猫", choose.randint(0, 3))),
        filters="".join(choose.sample(".,\t\n|~é🙂:", choose.randint(0, 5))),
        split=split,
        separator=choose.choice([" ", " ", ",", "::", "é", "aA"]) if split == "separator" else " ",
        unknown_id=choose.choice([None, 1]),
        start_id=choose.choice([None, 2]),
        length=choose.choice([1, 5, 40]),
        padding=choose.choice(["pre", "post"]),
        truncating=choose.choice(["pre", "post"]),
        ngrams=choose.choice([(1,), (1,), (1, 2), (3, 2)]),
        dropped=choose.choice([(), ("the", "z")]),
        isolated="".join(choose.sample("!,猫🙂", choose.choice([0, 2]))),
    )
    can_have_subwords = split != "character" and spec.separator == " "
    return replace(spec, subwords=choose.choice([(), (2, 3, 4), (5, 1)]) if can_have_subwords else ())


def vocabulary_of(spec, texts):
    words = dict.fromkeys(word for text in texts for word in Tokenizer(spec, {}).words(text))
    return {word: id for id, word in enumerate([*words, "another"], 3)}


def backend_for(spec, vocabulary):
    content = c_builds.tokenizer_in_c(spec, vocabulary)
    return CBackend(content, load_uncached(content)[0])


def assert_same_ids(spec, vocabulary, texts):
    backend, tokenizer = backend_for(spec, vocabulary), Tokenizer(spec, vocabulary)
    for text in texts:
        ids, *flags = tokenizer.read(text)
        assert backend.encode(to_utf8(text)).tolist() == tokenizer.as_rows(ids)[0].tolist(), (spec, text)
        assert list(backend.classify(to_utf8(text))[1:]) == flags, (spec, text)
    assert backend.passes_self_check()


@pytest.mark.parametrize("seed", range(SEEDS))
def test_any_settings_give_the_ids_of_python(seed):
    choose = random.Random(seed)
    spec = replace(random_spec(choose), cleaning=read_cleaning(USUAL_RULES) if seed % 6 == 5 else None)
    texts = [
        text for longest in (3, 8, 80) for text in random_texts(choose, PIECES + MORE_PIECES, 400, longest)
    ]
    known = [text for text in texts[:800:2] if seed % 2 or not set(text) & set("Σσς")]
    assert_same_ids(spec, vocabulary_of(spec, known), texts)


@pytest.mark.parametrize("truncating", ["pre", "post"])
@pytest.mark.parametrize("split", ["separator", "whitespace"])
def test_subwords_give_the_ids_of_python(split, truncating):
    settings = {"split": split, "truncating": truncating, "ngrams": (1, 2), "subwords": (2, 3, 4)}
    spec = TextSpec("unicode", "'", ".,", unknown_id=1, length=60, isolated="!🙂", **settings)
    choose = random.Random(0)
    texts = [
        text for longest in (4, 12, 900) for text in random_texts(choose, PIECES + MORE_PIECES, 200, longest)
    ]
    assert_same_ids(spec, vocabulary_of(spec, texts[:400:2]), [*texts, "aé" * 5000])


NEWER_PIECES = [*"猫犬鳥ก한가각™ℌ´¨ﬁ①_", "e\u0301", "猫犬", "犬猫鳥", "a猫", "ab", "b "]
REWRITES = (
    ("the", ""),
    ("a", "ab zz the"),
    ("zz", "a"),
    ("é", "猫"),
    ("犬猫", "b unheard-of"),
    ("ab", "a a a a a"),
)
NEWER_SETTINGS = {
    "word": {"split": "word"},
    "word pairs": {"split": "word", "ngrams": (1, 2), "rewrites": REWRITES},
    "word, rewritten": {"split": "word", "rewrites": REWRITES, "accents": "unicode"},
    "characters": {"split": "character", "ngrams": (1, 3), "accents": "ascii", "collapse_spaces": True},
    "rewritten": {"filters": ".,", "rewrites": REWRITES, "dropped": ("b",)},
    "longest match": {"filters": ".,", "longest_match": True, "rewrites": REWRITES, "lower": "ascii"},
    "longest match, triples": {"split": "whitespace", "delete": "'", "longest_match": True, "ngrams": (3, 1)},
}


@pytest.mark.parametrize(("seed", "name"), list(enumerate(NEWER_SETTINGS)))
def test_word_patterns_rewrites_and_longest_match_give_the_ids_of_python(seed, name):
    spec = TextSpec("unicode", length=200, unknown_id=[None, 1][seed % 2], truncating="post")
    spec, choose = replace(spec, **NEWER_SETTINGS[name]), random.Random(seed)
    pieces = PIECES + MORE_PIECES + 2 * NEWER_PIECES + [" "] * 20
    texts = [text for longest in (3, 8, 600) for text in random_texts(choose, pieces, 400, longest)]
    known = [text for text in texts[:800:2] if not set(text) & set("Σσς")]
    assert_same_ids(spec, vocabulary_of(replace(spec, longest_match=False), known), texts)


@pytest.mark.parametrize("accents", ["unicode", "ascii"])
def test_every_character_loses_its_accents_as_in_python(accents):
    spec = TextSpec(split="character", length=MAX_LENGTH, unknown_id=1, accents=accents)
    texts = [all_characters()[at : at + 2048] for at in range(0, 0x30000, 2048)]
    decomposed = {each for text in texts for each in strip_accents("unicode", text)}
    assert_same_ids(spec, {each: 2 + ord(each) % 251 for each in sorted(decomposed)[:20_000]}, texts)


def random_pattern(choose, depth=2):
    """Return a pattern that matches at least one character."""
    if not depth or choose.random() < 0.2:
        return choose.choice(["a", "b", "A", "é", ".", "[ab]", "[^a]", r"\w", r"\s", "(?i:a)"])
    form = choose.choice(["{0}{1}", "(?:{0}|{1})", "(?:{0}){2}{1}", "{0}(?:{1}){2}"])
    repeat = choose.choice(["*", "*", "+", "+", "?", "*?", "+?", "??", "{2}", "{1,3}", "{2,}"])
    return form.format(random_pattern(choose, depth - 1), random_pattern(choose, depth - 1), repeat)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_any_rules_replace_what_python_does(seed):
    choose = random.Random(seed)
    rules = [[random_pattern(choose), choose.choice(["", " ", "<", "ab>"])] for _ in range(seed % 3 + 1)]
    rules += [[f"(?:{random_pattern(choose, 1)})*", ""]] * (seed % 4 == 3)  # which may match nothing
    cleaning = read_cleaning({"lower": choose.choice([False, "ascii"]), "replace": rules})
    spec = TextSpec(split="character", length=200, unknown_id=1, cleaning=cleaning)
    texts = random_texts(choose, [*"aabA é\n-", "a" * 12, "-" * 12], 1000, 12)
    assert_same_ids(spec, {letter: id for id, letter in enumerate("abA é\n-<>", 2)}, texts)


@pytest.mark.parametrize("in_cleaning", [False, True])
def test_every_capital_letter_is_lower_cased(in_cleaning):
    cleaning = read_cleaning({"lower": True}) if in_cleaning else None
    spec = TextSpec("none" if in_cleaning else "unicode", length=3, unknown_id=1, cleaning=cleaning)
    # With a sigma in the vocabulary, the tokenizer would use the cleaning's stage, and not its own table.
    texts = [f"{chr(code)} a{chr(code)}" for code in small_letters() if in_cleaning or chr(code) != "Σ"]
    assert_same_ids(spec, vocabulary_of(spec, texts), texts)


def test_invalid_utf8_is_read_as_python_replaces_it():
    spec, choose = TextSpec(split="character", length=30, unknown_id=1), random.Random(0)
    vocabulary = {"\ufffd": 2, "a": 3, "\0": 4, "é": 5}
    backend, tokenizer = backend_for(spec, vocabulary), Tokenizer(spec, vocabulary)
    for _ in range(3000):
        raw = bytes(choose.choices(b"a\0\x80\x8f\x90\xa0\xa9\xbf\xc0\xc3\xe0\xe1\xf0\xf4\xf5\xff", k=6))
        assert backend.encode(raw).tolist() == tokenizer.row(raw.decode(errors="replace"))[0].tolist(), raw


# A backtracking matcher takes hours on each of these. So does a chain of rules that each read ahead afresh.
HARD = r"""
from edgeclf.importers.tokenizers.cleaning_rules import read_cleaning
from edgeclf.runtime.text_spec import TextSpec
from edgeclf.writers.c.format import compiled
from tests.helpers.c_builds import tokenizer_in_c

rules = [[r"<[^>]*>", ""], [r"\S+@\S+", ""], [r"(\w+\s?)+:", ""], *([f"'x{n}", ""] for n in range(40))]
spec = TextSpec(length=2, unknown_id=1, cleaning=read_cleaning({"replace": rules}))
backend = compiled(tokenizer_in_c(spec, {"end": 2}))[0]
for start in (b"<", b"a", b"many words ", b"'"):
    assert backend.encode(start * 1_000_000 + b"! end").tolist() == [1, 2]
"""


@pytest.mark.slow
def test_rules_take_linear_time_on_any_text():
    subprocess.run([sys.executable, "-c", HARD], check=True, timeout=120, cwd=c_builds.ROOT)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ([[r"\bx", ""]], r"pattern \bx, because it has an anchor"),
        ([["(a)b", r"\1"]], "pattern (a)b, because its replacement refers to a group"),
        ([["[ab]*a[ab]{9}", ""]], "more than 256 states"),
        ([["a", ""]] * 101, "more than 100 cleaning rules"),
        ([["<.*>", ""]] * 9, "more than 8 cleaning patterns that can fail after a repeat"),
    ],
)
def test_a_rule_that_c_cannot_apply_is_named(rules, message):
    with pytest.raises(EdgeclfError, match=re.escape(message)):
        text_stages(TextSpec(cleaning=read_cleaning({"replace": rules})), {})


def test_labels_and_words_stay_data(tmp_path):
    labels = ['"}; int evil; /*', "??/\\", "model_labels %s 猫 $x */"]
    vocabulary = {word: id for id, word in enumerate(["a", "b", "c", *labels, *"defgh"], 1)}
    c_builds.write_files(
        c_builds.tokenizer_in_c(TextSpec(separator="|", length=1), vocabulary, labels), tmp_path
    )
    app = c_builds.build_app(tmp_path, tmp_path, "plain")
    lines = c_builds.succeed(app, input="\n".join(vocabulary).encode()).decode().splitlines()
    assert {line.split("\t")[0] for line in lines} == set(labels)
    assert not any("no known words" in line for line in lines)


@pytest.mark.slow
@pytest.mark.parametrize(
    "spec",
    [
        TextSpec("unicode", "'", ".,", separator="::", length=7, ngrams=(1, 3), unknown_id=1, start_id=2),
        TextSpec("unicode", split="character", length=9, ngrams=(2, 1), truncating="post", padding="post"),
        TextSpec(split="whitespace", length=5, cleaning=read_cleaning(USUAL_RULES), dropped=("z",)),
        TextSpec("unicode", filters=".,", length=30, unknown_id=1, isolated="!🙂", subwords=(1, 3)),
        TextSpec("unicode", split="word", length=9, ngrams=(1, 2), accents="unicode", rewrites=REWRITES),
        TextSpec(length=9, unknown_id=1, longest_match=True, collapse_spaces=True, rewrites=REWRITES),
    ],
    ids=["separator", "characters", "cleaning", "subwords", "word pairs", "longest match"],
)
def test_the_fuzzer_finds_no_fault(spec, tmp_path):
    c_builds.require_programs("clang")
    texts = random_texts(random.Random(0), PIECES + MORE_PIECES, 100, 8)
    c_builds.write_files(c_builds.tokenizer_in_c(spec, vocabulary_of(spec, texts)), tmp_path)
    (tmp_path / "corpus").mkdir()
    for number, text in enumerate(texts):
        (tmp_path / "corpus" / str(number)).write_bytes(to_utf8(text))
    sources, flags = [Path(__file__).with_name("fuzz.c"), "model.c"], c_builds.SANITIZED.split()
    c_builds.succeed(
        ["clang", "-O1", "-fsanitize=fuzzer", *flags, "-I.", *sources, "-o", "fuzz"], cwd=tmp_path
    )
    duration = f"-max_total_time={FUZZ_SECONDS}" if FUZZ_SECONDS else "-runs=10000"
    c_builds.succeed(["./fuzz", "-seed=1", "-timeout=10", duration, "corpus"], cwd=tmp_path)
