"""Compares `train`'s default bundle with a scikit-learn pipeline and with quantized fastText."""

import pickle
import random
import string
import tempfile
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.measurements import Figures
from benchmarks.models import read_rows
from benchmarks.speed import interleaved
from edgeclf import Classifier
from edgeclf.data import Data
from edgeclf.data.fasttext import LABEL_PREFIX
from edgeclf.runtime.bundle import VOCABULARY, Bundle
from edgeclf.writers.c.format import compiled

Peer = tuple[Callable[[str], str | None], int]  # a function from a text to its label, and the size in bytes

_TIMED_TEXTS = 600
_FASTTEXT = {"dim": 50, "minCount": 1, "bucket": 200_000, "thread": 1, "seed": 1, "verbose": 0}
_FASTTEXT_UPDATES = 150_000  # texts seen in the shorter of the two schedules that are tried


def with_typo(text: str, choose: random.Random) -> str:
    """Drop, insert, replace or swap one letter in a random word of three letters or more."""
    words = text.split(" ")
    if not (long := [at for at, word in enumerate(words) if len(word) >= 3]):
        return text
    word, letter = words[at := choose.choice(long)], choose.choice(string.ascii_lowercase)
    cut = choose.randrange(len(word) - 1)
    first, second = word[cut], word[cut + 1]
    pair = choose.choice([second, letter + first + second, letter + second, second + first])
    return " ".join([*words[:at], word[:cut] + pair + word[cut + 2 :], *words[at + 1 :]])


def _accuracy(predict: Callable[[str], str | None], texts: Sequence[str], data: Data) -> float:
    return 100 * float(
        np.mean([predict(text) == label for text, label in zip(texts, data.labels or (), strict=True)])
    )


def _scikit_learn(train: Data) -> Peer:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline, make_union
    from sklearn.svm import LinearSVC

    words = TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), min_df=2, sublinear_tf=True)
    pipeline = make_pipeline(make_union(words, characters), LinearSVC(C=0.5, random_state=0))
    pipeline.fit(train.texts, train.labels)
    return lambda text: pipeline.predict([text])[0], len(pickle.dumps(pipeline))


def _fit_fasttext(parts: Sequence[Data], settings: dict[str, Any], file: Path) -> Any:
    import fasttext

    lines = [
        f"{LABEL_PREFIX}{label} {' '.join(text.lower().split())}\n"
        for part in parts
        for text, label in zip(part.texts, part.labels or (), strict=True)
    ]
    file.write_text("".join(lines), "utf-8")
    return fasttext.train_supervised(str(file), **_FASTTEXT, **settings)


def _fasttext_call(model: Any) -> Callable[[str], str]:
    """Call fastText's C++ directly. Its Python wrapper is slower, and fails on NumPy 2."""
    predict, start = model.f.predict, len(LABEL_PREFIX)
    return lambda text: predict(text.lower() + "\n", 1, 0.0, "strict")[0][1][start:]


def _fasttext(folder: Path) -> tuple[Peer, dict[str, Any]]:
    """Tune on the validation split, train on both splits, and quantize. Also return the chosen settings."""
    train, validation = (read_rows(folder / f"{part}.jsonl") for part in ("train", "validation"))
    epochs = _FASTTEXT_UPDATES // len(train.texts)
    grid = [
        {"minn": minn, "maxn": maxn, "wordNgrams": 2, "lr": rate, "epoch": times * epochs}
        for (minn, maxn), rate, times in product([(0, 0), (2, 4), (3, 5)], [0.5, 1.0], [1, 3])
    ]
    with tempfile.TemporaryDirectory() as work:
        file = Path(work, "train.txt")
        scores = [
            _accuracy(_fasttext_call(_fit_fasttext([train], each, file)), validation.texts, validation)
            for each in grid
        ]
        model = _fit_fasttext([train, validation], best := grid[int(np.argmax(scores))], file)
        model.quantize(str(file), cutoff=50_000, retrain=True, qnorm=True, thread=1, verbose=0)
        model.save_model(str(file.with_suffix(".ftz")))
        return (_fasttext_call(model), file.with_suffix(".ftz").stat().st_size), best


def _ours(bundle: Bundle, backend: str) -> Peer:
    predict, content = (
        Classifier.load(bundle.folder, backend).predict,
        bundle.read_model(bundle.model_file(backend)),
    )
    size = compiled(content)[1] if backend == "c" else len(content) + len(bundle.read(VOCABULARY))
    return lambda text: predict(text).label, size


def compare_with_peers(folder: Path, train_file: Path, test_file: Path) -> Figures:
    """Return each one's accuracy, size, and µs from text to label. `folder` has a trained, exported model."""
    test, bundle, choose = read_rows(test_file).sample(None), Bundle(folder / "bundle"), random.Random(0)
    fasttext, settings = _fasttext(folder)
    peers = {"c": _ours(bundle, "c"), "python": _ours(bundle, bundle.manifest.backends[0])}
    peers |= {"scikit-learn": _scikit_learn(read_rows(train_file)), "fastText": fasttext}
    # Each text is timed once, before any other use, so that our tokenizer's cache has not seen it.
    times = interleaved(
        {name: (call, test.texts[:_TIMED_TEXTS]) for name, (call, _) in peers.items()}, runs=1
    )
    typos = [with_typo(text, choose) for text in test.texts]
    figures: Figures = {"fasttext_settings": settings}
    for name, (call, size) in peers.items():
        accuracies = {
            "accuracy": _accuracy(call, test.texts, test),
            "with_typo": _accuracy(call, typos, test),
        }
        figures[name] = accuracies | {"bytes": size, "microseconds": times[name]}
    return figures
