"""The page for models behind a stemmer or a scikit-learn vectorizer."""

from benchmarks.measurements import Figures, Measurements
from benchmarks.pages.markdown import bold_if_missed, ratio, table
from edgeclf.runtime.backends import ALL_FORMATS

TITLE = "Results for stemmers and scikit-learn vectorizers"
_MIN_AGREEMENT, _MAX_GROWTH, _MAX_ERROR, _SPEED_UP = 99, 3, 1e-4, 10


def _stemmed_row(name: str, figures: Figures) -> list[str]:
    (before, after), agreement, times = figures["entries"], figures["agreement"], figures["tokenizing_us"]
    lowest, slowdown = min(agreement[each] for each in ALL_FORMATS), times["after"] / times["before"]
    return [
        name,
        f"{figures['texts']:,} / {figures['test_texts']:,}",
        bold_if_missed(f"{before:,} to {after:,}", after <= _MAX_GROWTH * before or "imdb" not in name),
        f"{agreement['stems only']:.2f}%",
        f"{figures['estimated_agreement']:.2f}%",
        bold_if_missed(f"{lowest:.2f}% ({figures['quantize']})", lowest >= _MIN_AGREEMENT),
        bold_if_missed(f"{slowdown:.2f}x", round(slowdown, 2) <= 1),
        f"{figures['export_seconds']:.0f}",
    ]


def _vectorized_row(name: str, figures: Figures) -> list[str]:
    times, error = figures["microseconds"], max(figures["float_error"].values())
    stock = min(times["stock float"], times["stock int8"])
    return [
        name,
        f"{figures['features']:,}",
        f"{figures['length']:,}",
        bold_if_missed(f"{error:.0e}", error <= _MAX_ERROR),
        f"{stock:,.0f}",
        f"{ratio(stock / times[figures['default_format']], _SPEED_UP)} ({figures['default_format']})",
        *(ratio(stock / times[each]) for each in ALL_FORMATS),
    ]


def sections(measured: Measurements) -> list[str]:
    stemmed = [
        "model",
        "texts in --data / test",
        f"vocabulary entries (target on IMDB at most {_MAX_GROWTH}x)",
        "agreement without --preprocess",
        "export's estimate, before quantizing",
        f"agreement of the worst format (target {_MIN_AGREEMENT}%)",
        "tokenizing time, relative to the stems alone (target at most 1x)",
        "export (s)",
    ]
    vectorized = [
        "model",
        "features",
        "sequence length",
        f"largest float32 error in any format (target {_MAX_ERROR:g})",
        "transform and stock file (µs)",
        f"speed-up of predict (target {_SPEED_UP}x)",
        *(f"with {each}" for each in ALL_FORMATS),
    ]
    return [
        table(
            "Porter stems, compiled into the vocabulary",
            stemmed,
            [_stemmed_row(*each) for each in measured.figures("stems").items()],
            "Agreement is with NLTK, the Keras Tokenizer and the Keras model, on the whole test file.",
        ),
        table(
            "TfidfVectorizer and two Dense layers",
            vectorized,
            [_vectorized_row(*each) for each in measured.figures("tfidf").items()],
            "The error is compared with scikit-learn and Keras. The speed-ups are from text to answer.",
        ),
    ]
