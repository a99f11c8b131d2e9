"""A model as its files describe it, before any Keras has seen it."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Config = dict[str, Any]

_TRAINING_ONLY = ("_initializer", "_regularizer", "_constraint")
FROM_LOGITS = " from logits"
MODEL_CLASSES = ("Sequential", "Functional", "Model")


@dataclass(frozen=True)
class ModelDescription:
    path: Path
    config: Config  # empty for a SavedModel that holds only a graph
    saved_by: str  # the version of Keras
    weights: Path | None  # None until an architecture in JSON is given some
    loss: str = ""
    vocabulary: list[str] | None = None  # of its TextVectorization
    idf: list[float] | None = None

    @property
    def version(self) -> tuple[int, ...]:
        return version_of(self.saved_by)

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


def version_of(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", text)[:2]))


def _decoded(settings: Config) -> Any:
    if settings.get("class_name") in ("__tuple__", "TensorShape") and "items" in settings:
        return settings["items"] and tuple(settings["items"])
    # They change no score, and may name classes that are custom, or that Keras has since renamed.
    return {key: value for key, value in settings.items() if not key.endswith(_TRAINING_ONLY)}


def parse_config(text: str | bytes) -> Config:
    return dict(json.loads(text, object_hook=_decoded))


def loss_name(loss: Any) -> str:
    """In lower case without underscores, from any way in which Keras records or holds it. Else empty.

    The name of a loss that takes logits ends in FROM_LOGITS.
    """
    if isinstance(loss, dict) and "class_name" not in loss:  # by the name of the output
        loss = list(loss.values())
    if isinstance(loss, list | tuple):
        return loss_name(loss[0]) if len(loss) == 1 else ""
    if isinstance(loss, dict):
        settings = loss.get("config")
        from_logits = isinstance(settings, dict) and settings.get("from_logits")
        loss = settings if loss.get("class_name") == "function" else loss.get("class_name")
    else:
        from_logits = getattr(loss, "_fn_kwargs", {}).get("from_logits")
        loss = getattr(loss, "__name__", type(loss).__name__) if callable(loss) else loss
    return loss.replace("_", "").lower() + FROM_LOGITS * bool(from_logits) if isinstance(loss, str) else ""


def recorded_loss(config: Config) -> str:
    """Return the loss of the model, or else of the nested model that gives its output."""
    loss = loss_name((config.get("compile_config") or {}).get("loss"))
    layers = config["config"].get("layers") if isinstance(config.get("config"), dict) else None
    return loss or (recorded_loss(layers[-1]) if layers and isinstance(layers[-1], dict) else "")
