"""--preprocess and longest match, with NLTK's real stemmers and Keras's real Tokenizer."""

import json
import random
import re
import tomllib
from dataclasses import replace
from functools import cache

import joblib
import numpy as np
import pytest
from nltk.stem import PorterStemmer, SnowballStemmer
from sklearn.feature_extraction.text import TfidfVectorizer

from edgeclf import Classifier, EdgeclfError, LimitError
from edgeclf.export import ExportOptions, export
from edgeclf.importers.frameworks import keras, tf
from edgeclf.runtime.bundle import Bundle
from tests.helpers import models
from tests.helpers.commands import assert_refused, edgeclf
from tests.helpers.models import layers
from tests.helpers.texts import write_csv

keras_text = tf.keras.preprocessing.text
porter = cache(PorterStemmer().stem)
VERBS = ["walk", "talk", "paint", "cook", "jump", "play", "clean", "climb", "watch", "laugh", "learn", "help"]
WORDS = [verb + ending for verb in VERBS for ending in ("", "s", "ed", "ing")]
WORDS += [
    "story",
    "stories",
    "movie",
    "movies",
    "happy",
    "running",
    "runs",
    "terrible",
    "amazing",
    "the",
    "a",
    "was",
    "is",
]
STOP_WORDS = {"the", "a", "was", "is"}
LENGTH = 10


def stems(text):
    return " ".join(map(porter, keras_text.text_to_word_sequence(text)))


def sentences(count, words=WORDS, seed=0, joiner=" "):
    choose = random.Random(seed)
    return [joiner.join(choose.choices(words, k=choose.randint(1, 6))) for _ in range(count)]


def sensitive_model(rows):
    """Return a model with random weights, whose label changes with nearly any id."""
    model = models.classifier(layers.Flatten(), length=LENGTH, words=rows, head=(5, "softmax"))
    table, kernel, bias = model.get_weights()
    table[0] = 0
    model.set_weights([table, kernel, 0 * bias])
    return model


def trained(folder, function, texts, data=None, **settings):
    """Fit a Tokenizer behind the function. Return the options, and a function for training's ids."""
    tokenizer = keras_text.Tokenizer(**settings)
    tokenizer.fit_on_texts(list(map(function, texts)))
    (folder / "tokenizer.json").write_text(tokenizer.to_json())
    options = ExportOptions(
        model=sensitive_model(len(tokenizer.word_index) + 1),
        tokenizer=folder / "tokenizer.json",
        data=write_csv(folder / "data.csv", [[text] for text in data or texts], ["text"]),
        preprocess=function,
        padding="pre",
        truncating="pre",
        quantize="none",
        format=["onnx"],
        out=folder / "bundle",
    )
    return options, lambda text: keras.utils.pad_sequences(
        tokenizer.texts_to_sequences([function(text)]), LENGTH
    )[0]


def assert_same_ids(options, true_ids, texts):
    for backend in options.format:
        classifier = Classifier.load(options.out, backend)
        for text in texts:
            assert classifier.encode(text).tolist() == true_ids(text).tolist(), (backend, text)


def everything_in(options):
    return b"".join(file.read_bytes() for file in options.out.rglob("*") if file.is_file())


def test_stems_stop_words_and_spellings_reach_every_format(tmp_path):
    def prepare(text):
        words = re.sub(r"\bu\b", "you", text.lower()).replace("won't", "will not").split()
        return [porter(word) for word in words if word not in STOP_WORDS]

    words = [*WORDS, "u", "won't", "Walking"]
    options, true_ids = trained(tmp_path, prepare, sentences(300, words), oov_token="<OOV>")
    options = replace(options, format=["tflite", "onnx", "c"])
    report = export(options).preprocessing
    assert (report.function, report.same_ids, report.check.agreement) == ("prepare", 100, 100)
    unseen = sentences(100, [*words, "unheard"], seed=1)
    assert_same_ids(options, true_ids, [*unseen, " ".join(unseen), " ".join(unseen[::-1])])
    assert Bundle(options.out).manifest.format_version == 6
    assert edgeclf("verify", options.out).returncode == 0


def test_plain_stems_need_no_newer_runtime_and_no_guessed_words(tmp_path):
    options, _ = trained(tmp_path, stems, sentences(300))
    export(options)
    bundle = Bundle(options.out)
    assert bundle.manifest.format_version == 1
    assert bundle.vocabulary().keys() - {"wasn", "i", "it's"} <= {*WORDS, *map(porter, WORDS)}


def test_endings_are_guessed_when_unseen_texts_need_them(tmp_path):
    rare = [verb + ending for verb in VERBS[:6] for ending in ("ed", "ing")]
    data = sentences(200, [*VERBS, "story", "run"]) + rare
    options, true_ids = trained(tmp_path, stems, sentences(300), data)
    assert export(options).preprocessing.same_ids == 100
    assert_same_ids(options, true_ids, ["laughing learned helps", "stories running"])


def test_endings_of_another_language_are_learned_from_the_data(tmp_path):
    stem = SnowballStemmer("spanish").stem
    roots = ["habl", "cant", "bail", "mir", "trabaj", "cocin", "camin", "compr"]
    forms = [root + ending for root in roots for ending in ("ar", "amos", "aron")]
    data = [*sentences(200, [each for each in forms if each not in ("compraron", "miramos")]), "miramos"]
    options, true_ids = trained(tmp_path, lambda text: " ".join(map(stem, text.split())), forms, data)
    export(options)
    assert_same_ids(options, true_ids, ["compraron miramos"])


def test_agreement_is_judged_on_texts_that_gave_no_words(tmp_path):
    table = {
        f"alias{letter}{other}": verb
        for letter in "abc"
        for other, verb in zip("abcdefghijkl", VERBS, strict=True)
    }

    def lemmas(text):
        return " ".join(table.get(word, word) for word in text.split())

    # Each alias is in two texts, which is enough to enter the bundle, but not while one of them is judged.
    data = [f"{alias} {verb}" for alias in table for verb in VERBS[:2]]
    options, true_ids = trained(tmp_path, lemmas, VERBS, data)
    with pytest.raises(LimitError, match=r"(?s)72 of 72 texts.*--min-agreement 99.*at 'alias.*--word-list"):
        export(options)
    assert not options.out.exists()
    (tmp_path / "words.txt").write_text("\n".join([*table, "zebra"]))
    export(replace(options, word_list=tmp_path / "words.txt"))
    assert_same_ids(options, true_ids, list(table))
    assert b"zebra" not in everything_in(options)


def test_no_private_word_enters_the_bundle(tmp_path):
    def prepare(text):
        words = ["walk" if word == "hunter2x" else word for word in text.split()]
        return " ".join(porter(word) for word in words if not word.isdigit() and word != "scrubbed")

    private = ["walk hunter2x", "Walk, hunter2x!", "talk 5550199 scrubbed", "play 5550199 scrubbed"]
    private += ["cook unheardof", "jump unheardof", "help walkings"]
    options, _ = trained(tmp_path, prepare, sentences(300), sentences(900) + private, oov_token="<OOV>")
    export(replace(options, format=["onnx", "c"]))
    assert not re.search(rb"hunter2x|5550199|scrubbed|unheardof", everything_in(options))
    assert "walkings" in Bundle(options.out).vocabulary()


@pytest.mark.parametrize(
    ("pattern", "replacement", "noise", "kind"),
    [
        ("<.*?>", " ", "<b class={}>", "HTML tags"),
        (r"http\S+", " link ", "https://{}.org/walk", "URLs"),
        (r"\d", "", "walk{}7", "digits"),
        (r"[^\w\s]", "", "{}-ed", "punctuation"),
    ],
)
def test_a_missing_cleaning_rule_is_named_and_the_suggested_one_works(
    tmp_path, pattern, replacement, noise, kind
):
    def prepare(text):
        return stems(re.sub(pattern, replacement, text))

    fillers = range(300) if kind == "digits" else VERBS * 25
    texts = [f"{text} {noise.format(each)}" for text, each in zip(sentences(300), fillers, strict=True)]
    options, true_ids = trained(tmp_path, prepare, texts, oov_token="<OOV>")
    with pytest.raises(
        EdgeclfError, match=f"(?s)the bundle gives .* and training gave .*: {kind}\\."
    ) as caught:
        export(options)
    assert not isinstance(caught.value, LimitError)
    export(replace(options, cleaning=tomllib.loads(str(caught.value).splitlines()[-1])))
    assert_same_ids(options, true_ids, texts[:50])


@pytest.mark.parametrize(
    "function",
    [
        lambda text: " ".join(map(porter, text.split())),  # "walked," keeps its ending
        lambda text: " ".join(porter(word) for word in re.findall(r"\w+", text) if word not in STOP_WORDS),
        lambda text: [porter(each) for each in re.findall(r"\w+|[^\w\s]", text)],
    ],
    ids=["split at spaces", "stop words before lower-casing", "punctuation as words"],
)
def test_the_usual_quirks_of_such_functions_are_kept(tmp_path, function):
    words = [*WORDS, "The", "Is", "The", "walked,", "movies!", "talks.", "story,"]
    options, true_ids = trained(tmp_path, function, sentences(400, words))
    export(options := replace(options, format=["onnx", "c"]))
    assert_same_ids(options, true_ids, sentences(100, words, seed=1))


def test_a_stemmer_works_before_the_ngrams_of_a_vectorizer(tmp_path):
    texts = sentences(400)
    vectorizer = TfidfVectorizer(ngram_range=(1, 2), stop_words=["the"], min_df=2).fit(map(stems, texts))
    joblib.dump(vectorizer, tmp_path / "vectorizer")
    model = keras.Sequential([keras.Input((len(vectorizer.idf_),)), layers.Dense(3, "softmax")])
    options, _ = trained(tmp_path, stems, texts)
    changes = {
        "tokenizer": tmp_path / "vectorizer",
        "padding": None,
        "truncating": None,
        "format": ["onnx", "c"],
    }
    export(options := replace(options, model=models.randomize(model), **changes))
    unseen = sentences(50, seed=1)
    for backend in options.format:
        scores = [
            list(each.scores.values()) for each in Classifier.load(options.out, backend).predict_batch(unseen)
        ]
        np.testing.assert_allclose(
            scores, model(vectorizer.transform(map(stems, unseen)).toarray()), atol=1e-5
        )


def test_a_stable_hash_needs_no_tokenizer_and_that_of_python_is_refused(tmp_path):
    def hashed(text):
        return keras.utils.pad_sequences([keras_text.hashing_trick(text, 97, "md5")], LENGTH)

    options = replace(trained(tmp_path, stems, sentences(300))[0], model=sensitive_model(97), tokenizer=None)
    export(replace(options, preprocess=hashed))
    assert_same_ids(options, lambda text: hashed(text)[0], sentences(50, seed=1))
    for function in (lambda text: keras_text.one_hot(text, 97), None):
        with pytest.raises(EdgeclfError, match=r"one_hot.*another id in every process"):
            export(replace(options, preprocess=function))


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda text: None, "returns None. It must return a text"),
        (lambda text: [0.5], "a list of integer token ids"),
        (lambda text: [10_000], "accepts token ids from 0 to"),
        (
            lambda text: text.stem,
            r"fails on the text .*no attribute 'stem' \(line \d+ of test_preprocess.py\)",
        ),
        (lambda text: f"{text} {random.random()}", "different results for the same text"),
        (lambda text: text.upper()[::-1], "--preprocess has every step"),
    ],
)
def test_a_function_that_cannot_be_right_is_explained(tmp_path, function, message):
    options, _ = trained(tmp_path, stems, sentences(200))
    with pytest.raises(EdgeclfError, match=message):
        export(replace(options, preprocess=function))


@pytest.mark.slow
def test_the_function_runs_only_as_a_flag_or_from_a_named_settings_file(tmp_path):
    options, true_ids = trained(tmp_path, stems, sentences(300))
    models.save(options.model, tmp_path)
    (tmp_path / "mine.py").write_text(
        "from nltk.stem import PorterStemmer\nopen(__file__ + '.ran', 'w')\n"
        "def stems(text):\n    return [PorterStemmer().stem(word) for word in text.split()]\n"
    )
    settings = {"model": "model.keras", "tokenizer": "tokenizer.json", "data": "data.csv", "padding": "pre"}
    settings |= {"format": "onnx", "quantize": "none"}
    for code in ({"model": "mine.py:build"}, {"preprocess": "mine.py:stems"}):
        lines = [f"{key} = {json.dumps(value)}" for key, value in (settings | code).items()]
        (tmp_path / "edgeclf.toml").write_text("\n".join(["[export]", *lines]))
        assert_refused(edgeclf("export", cwd=tmp_path), "would run that code")
    assert not (tmp_path / "mine.py.ran").exists()
    done = edgeclf("export", "--config", tmp_path / "edgeclf.toml", "--out", options.out)
    assert "100.00% get the same ids as with stems" in done.stdout, done.stderr
    assert_same_ids(options, true_ids, ["terrible movies"])


CHINESE = ["喜欢", "电影", "电影院", "故事", "的", "我们", "好", "好看", "T恤", "ภาษา", "ไทย"]


def segmenter(words):
    return re.compile("|".join([*sorted(words, key=len, reverse=True), r"\S"])).findall


def test_longest_match_splits_scripts_without_spaces(tmp_path):
    texts = sentences(300, CHINESE, joiner="")
    options, true_ids = trained(tmp_path, lambda text: " ".join(segmenter(CHINESE)(text)), texts)
    with pytest.raises(EdgeclfError, match="--split longest-match"):
        export(replace(options, preprocess=None))
    options = replace(options, format=["tflite", "onnx", "c"])
    for changes in ({"preprocess": None, "split": "longest-match"}, {}):
        report = export(replace(options, **changes))
        assert any("not compared with training's segmenter" in note for note in report.notes) == bool(changes)
        assert_same_ids(options, true_ids, [*sentences(50, CHINESE, 1, ""), "囧电影院, 好看!"])
    assert edgeclf("predict", options.out, "喜欢电影院", "--tokens").stdout.split("\t")[-1] == "喜欢 电影院\n"


def test_longest_match_is_checked_against_the_segmenter(tmp_path):
    def from_the_right(text):
        return [word[::-1] for word in segmenter([word[::-1] for word in words])(text[::-1])][::-1]

    words = ["研究", "研究生", "生命", "命", "的"]
    options, _ = trained(tmp_path, from_the_right, sentences(300, words, joiner=""))
    with pytest.raises(LimitError, match=r"(?s)the bundle gives \['研究生', '命'.*Longest match splits"):
        export(options)
