"""The classifier for `backend="c"`, which tokenizes in C too."""

from collections.abc import Iterable

from edgeclf.runtime.arrays import Array
from edgeclf.runtime.c_backend import CBackend
from edgeclf.runtime.classifier import Classifier
from edgeclf.runtime.result import Result
from edgeclf.runtime.tokenizer import Tokenizer, not_a_text, to_utf8


class CClassifier(Classifier):
    _backend: CBackend

    def _load_tokenizer(self) -> Tokenizer:
        return Tokenizer(self._bundle.text, {})  # it only pads ids, since the vocabulary is in the C

    def encode(self, text: str) -> Array:
        if not isinstance(text, str):
            raise not_a_text(text)
        return self._backend.encode(to_utf8(text))

    def predict(self, text: str) -> Result:
        if not isinstance(text, str):
            raise not_a_text(text)
        return self._result(self.labels, *self._backend.classify(text.encode("utf-8", "surrogatepass")))

    def _predict_all(self, texts: list[str]) -> Iterable[Result]:
        return self._threads.map(lambda share: list(map(self.predict, share)), texts)
