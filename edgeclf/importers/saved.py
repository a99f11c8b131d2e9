"""A model as its files describe it, before any Keras has seen it."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Config = dict[str, Any]

_TRAINING_ONLY = ("_initializer", "_regularizer", "_constraint")
MODEL_CLASSES = ("Sequential", "Functional", "Model")


@dataclass(frozen=True)
class Saved:
    path: Path
    config: Config  # empty for a SavedModel that holds only a graph
    saved_by: str  # the version of Keras
    weights: Path | None  # None until an architecture in JSON is given some
    loss: str = ""
    vocabulary: list[str] | None = None  # of its TextVectorization
    idf: list[float] | None = None

    @property
    def version(self) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"\d+", self.saved_by)[:2]))

    def objects(self) -> Iterator[Config]:
        """Every serialized object: the model, its layers, and what they hold."""
        pending: list[Any] = [self.config]
        while pending:
            value = pending.pop()
            if isinstance(value, dict):
                if "class_name" in value:
                    yield value
                value = list(value.values())
            if isinstance(value, list | tuple):
                pending += reversed(value)

    def layers(self, *class_names: str) -> list[Config]:
        """The settings of the layers of these classes. Changes to them reach `config`."""
        return [each["config"] for each in self.objects() if each["class_name"] in class_names]


def _decoded(settings: Config) -> Any:
    if settings.get("class_name") in ("__tuple__", "TensorShape") and "items" in settings:
        return settings["items"] and tuple(settings["items"])
    # They change no score, and may name classes that are custom, or that Keras has since renamed.
    return {key: value for key, value in settings.items() if not key.endswith(_TRAINING_ONLY)}


def parse_config(text: str | bytes) -> Config:
    return dict(json.loads(text, object_hook=_decoded))


def loss_name(loss: Any) -> str:
    """In lower case without underscores, from any way in which Keras records or holds it. Else empty."""
    if isinstance(loss, dict):
        loss = loss.get("config") if loss.get("class_name") == "function" else loss.get("class_name")
    elif callable(loss):
        loss = getattr(loss, "__name__", type(loss).__name__)
    return loss.replace("_", "").lower() if isinstance(loss, str) else ""
