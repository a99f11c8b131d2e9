"""Texts and data files that the tests make for themselves. Nothing here imports TensorFlow."""

import csv
import json

import numpy as np

WORDS = 60
TOPICS = ("cooking", "football", "music")
PIECES = [
    *"aAbBzZ09 \t\n\r\v\f\x1c\x85\xa0\u2003\u2028.,'’-_!\\[]|~",
    *"éÉßẞİıIΣσςПпKǅ猫🙂",
    "the",
    "The ",
    "  ",
]
PIECES += ["fifteenlettersx", "eightish", "[UNK]", "<OOV>", "\x00", "\ufeff"]
_random = np.random.default_rng(0)
CORPUS = ["".join(PIECES[at] for at in _random.integers(len(PIECES), size=size % 5)) for size in range(6000)]


def write_word_index(folder, words=WORDS):
    """Word wN has id N."""
    (folder / "words.json").write_text(json.dumps({f"w{number}": number for number in range(1, words)}))
    return folder / "words.json"


def topic_texts(count, seed=0, longest=12):
    """Texts in which most words have the number of their topic as their remainder by three."""
    random, rows = np.random.default_rng(seed), []
    for topic in random.integers(3, size=count):
        size = random.integers(1, longest + 1)
        remainders = np.where(random.random(size) < 0.75, topic, random.integers(3, size=size))
        numbers = 3 * random.integers(1, WORDS // 3, size) + remainders
        rows.append((" ".join(f"w{number}" for number in numbers), TOPICS[topic]))
    return rows


def write_csv(path, rows, header=("text", "label")):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path
